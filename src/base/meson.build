compiler_sources += files(
  'attribute.cpp',
  'dtype.cpp',
  'graph.cpp',
  'graph_order.cpp',
  'host.cpp',
  'tensor.cpp',
  'tensor_elements.cpp',
)
