compiler_sources += files(
  'dtype.cpp',
  'graph.cpp',
  'graph_order.cpp',
  'host.cpp',
  'tensor.cpp',
)
