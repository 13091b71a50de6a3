engine_sources += files(
  'control.cpp',
  'elementwise.cpp',
  'generators.cpp',
  'indexing.cpp',
  'layers.cpp',
  'layout.cpp',
  'other_domains.cpp',
  'reductions.cpp',
  'shapes.cpp',
  'site.cpp',
  'spatial.cpp',
)
