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
  cpp_pch: common_headers,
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

graft_core = static_library(
  'graft',
  engine_sources,
  stdlib_bundle[0],
  cpp_pch: common_headers,
  link_whole: [compiler_lib, kernels_lib],
  include_directories: private_includes,
  dependencies: private_deps,
  install: get_option('library') and get_option('default_library') != 'shared',
)

graft_lib = graft_core
if get_option('default_library') != 'static'
  exports = custom_target(
    output: 'graft.map',
    command: [find_program('python3'), files('../tools/public_symbols.py'), meson.project_source_root() / 'include'],
    capture: true,
    build_always_stale: true,
  )
  graft_lib = shared_library(
    'graft',
    link_whole: graft_core,
    link_args: '-Wl,--version-script=' + exports.full_path(),
    link_depends: exports,
    dependencies: linked_deps,
    version: meson.project_version(),
    soversion: '0.1',
    install: get_option('library'),
  )
endif

# The command and the Python module hold fmt and utf8proc themselves where that can be. They then
# run on a machine that lacks these, and start sooner.
static_utf8proc = meson.get_compiler('cpp').find_library('utf8proc', static: true, required: false)
holds_its_libraries = fmt_dep.version().startswith('9.') and static_utf8proc.found()
held_deps = linked_deps
if holds_its_libraries
  held_fmt = static_library('graft-fmt', 'base/fmt_library.cpp', dependencies: private_deps)
  held_deps = [declare_dependency(link_with: held_fmt), static_utf8proc]
endif
graft_internal_dep = declare_dependency(
  link_with: graft_core,
  include_directories: private_includes,
  dependencies: private_deps + held_deps,
)
