engine_sources += files(
  'job.cpp',
  'options.cpp',
  'pack_selection.cpp',
  'show.cpp',
  'statistics.cpp',
)
