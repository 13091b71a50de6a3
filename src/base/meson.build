compiler_sources += files(
  'attribute.cpp',
  'dtype.cpp',
  'graph.cpp',
  'graph_order.cpp',
  'host.cpp',
  'location.cpp',
  'report.cpp',
  'report_json.cpp',
  'tensor.cpp',
  'tensor_elements.cpp',
  'text.cpp',
)
