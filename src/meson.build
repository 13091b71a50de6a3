# A folder includes only folders before it.
compiler_sources = []
foreach folder : ['base', 'program', 'syntax', 'sema', 'compile']
  subdir(folder)
endforeach

engine_sources = []
foreach folder : ['eval', 'match', 'rewrite', 'testing', 'inspect', 'onnx']
  subdir(folder)
endforeach

compiler_lib = static_library(
  'graft-compiler',
  compiler_sources,
  include_directories: private_includes,
  dependencies: private_deps,
)
graft_lib = library(
  'graft',
  engine_sources,
  link_whole: [compiler_lib, kernels_lib],
  include_directories: private_includes,
  dependencies: private_deps,
)
graft_internal_dep = declare_dependency(
  link_with: graft_lib,
  include_directories: private_includes,
  dependencies: private_deps,
)
