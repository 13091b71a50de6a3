engine_sources += files(
  'rule_tests.cpp',
  'samples.cpp',
  'test_graph.cpp',
  'test_structure.cpp',
  'test_values.cpp',
)
