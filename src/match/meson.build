engine_sources += files(
  'constants.cpp',
  'matcher.cpp',
  'nodes.cpp',
  'rule_index.cpp',
  'user_search.cpp',
)
