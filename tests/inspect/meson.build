test_sources += files(
  '../onnx/protos.cpp',
  'explain_test.cpp',
  'find_test.cpp',
  'pattern_test.cpp',
  'provenance_test.cpp',
  'support.cpp',
)
