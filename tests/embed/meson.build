test_sources += ssa_sources + files(
  '../../examples/calc/ir.cpp',
  'host_kit_test.cpp',
  'reload_test.cpp',
  'ssa_graphs_test.cpp',
  'ssa_host_kit_test.cpp',
  'ssa_random.cpp',
  'ssa_random_test.cpp',
  'ssa_support.cpp',
  'ssa_test.cpp',
  'threads_test.cpp',
)
