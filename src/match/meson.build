engine_sources += files(
  'constants.cpp',
  'matcher.cpp',
  'nodes.cpp',
  'repetition.cpp',
  'rule_index.cpp',
  'user_search.cpp',
)
