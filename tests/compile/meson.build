test_sources += files(
  'functions_test.cpp',
  'grammar_test.cpp',
  'limits_test.cpp',
  'packs_test.cpp',
  'patterns_test.cpp',
  'support.cpp',
  'syntax_test.cpp',
)
