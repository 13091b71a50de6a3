engine_sources += files(
  'convert_nodes.cpp',
  'convert_opset.cpp',
  'rebuild.cpp',
)
