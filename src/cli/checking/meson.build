cli_sources += files(
  'check.cpp',
  'dialect.cpp',
  'diff.cpp',
  'test.cpp',
  'verify.cpp',
)
