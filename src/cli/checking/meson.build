cli_sources += files(
  'check.cpp',
  'test.cpp',
)
