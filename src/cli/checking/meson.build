cli_sources += files(
  'check.cpp',
  'dialect.cpp',
  'diff.cpp',
  'repl.cpp',
  'test.cpp',
  'verify.cpp',
)
