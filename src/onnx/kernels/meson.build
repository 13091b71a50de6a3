# A library of its own, since at -O2 GCC vectorizes only loops that need no remainder.
kernels_lib = static_library(
  'graft-kernels',
  files(
    'binary.cpp',
    'cast.cpp',
    'context.cpp',
    'convert.cpp',
    'generators.cpp',
    'indexing.cpp',
    'kernels.cpp',
    'map.cpp',
    'movement.cpp',
    'small_types.cpp',
    'strided.cpp',
    'unary.cpp',
    'views.cpp',
  ),
  cpp_args: meson.get_compiler('cpp').get_supported_arguments(
    '-ftree-vectorize',
    '-fvect-cost-model=dynamic',
  ),
  include_directories: private_includes,
  dependencies: private_deps,
)
