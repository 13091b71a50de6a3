test_sources += files('../../examples/calc/ir.cpp', 'host_kit_test.cpp', 'reload_test.cpp', 'threads_test.cpp')
