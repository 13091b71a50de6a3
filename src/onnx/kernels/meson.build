# A library of its own, since at -O2 GCC vectorizes only loops that need no remainder.
kernels_lib = static_library(
  'graft-kernels',
  files(
    'binary.cpp',
    'cast.cpp',
    'context.cpp',
    'control.cpp',
    'convert.cpp',
    'generators.cpp',
    'indexing.cpp',
    'kernels.cpp',
    'map.cpp',
    'movement.cpp',
    'ordering.cpp',
    'products.cpp',
    'reductions.cpp',
    'resize.cpp',
    'sequences.cpp',
    'sliding.cpp',
    'small_types.cpp',
    'strided.cpp',
    'unary.cpp',
    'views.cpp',
    'window.cpp',
  ),
  cpp_args: meson.get_compiler('cpp').get_supported_arguments('-ftree-vectorize'),
  include_directories: private_includes,
  dependencies: private_deps,
)

# Vectorized, its loop builds each vector on the stack and takes twice as long.
engine_sources += files('transpose.cpp')
