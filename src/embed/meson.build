engine_sources += files(
  'check_index.cpp',
  'compare_indexes.cpp',
  'host_kit.cpp',
  'outline.cpp',
  'reload.cpp',
)
