engine_sources += files(
  'analysis.cpp',
  'builtins.cpp',
  'completion.cpp',
  'format.cpp',
  'layout.cpp',
  'manual.cpp',
  'spacing.cpp',
)
