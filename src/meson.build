# A folder includes only folders before it.
compiler_sources = []
foreach folder : ['base', 'program', 'syntax', 'sema', 'compile']
  subdir(folder)
endforeach

engine_sources = []
foreach folder : ['ir', 'interp', 'match', 'rewrite', 'provenance', 'explain', 'check', 'editor', 'embed', 'driver', 'onnx']
  subdir(folder)
endforeach

compiler_lib = static_library(
  'graft-compiler',
  compiler_sources,
  include_directories: private_includes,
  dependencies: private_deps,
)

# The operators and standard packs are compiled now, and become part of the library.
precompile = executable(
  'precompile',
  '../tools/precompile.cpp',
  link_with: compiler_lib,
  include_directories: private_includes,
  dependencies: private_deps + linked_deps,
)
stdlib_bundle = custom_target(
  'stdlib',
  output: ['stdlib.cpp', 'stdlib.bundle'],
  depfile: 'stdlib.d',
  command: [precompile, meson.project_source_root() / 'stdlib_rules', '@OUTPUT1@', '@OUTPUT0@', '@DEPFILE@'],
)

graft_lib = library(
  'graft',
  engine_sources,
  stdlib_bundle[0],
  link_whole: [compiler_lib, kernels_lib],
  include_directories: private_includes,
  dependencies: private_deps + (is_static ? [] : linked_deps),
  install: get_option('library'),
)
graft_internal_dep = declare_dependency(
  link_with: graft_lib,
  include_directories: private_includes,
  dependencies: private_deps + linked_deps,
)
