engine_sources += files(
  'attribute.cpp',
  'graph.cpp',
  'graph_order.cpp',
  'host.cpp',
  'transaction.cpp',
)
