engine_sources += files(
  'attribute.cpp',
  'dominators.cpp',
  'graph.cpp',
  'graph_order.cpp',
  'host.cpp',
  'transaction.cpp',
)
