test_sources += files('arithmetic.cpp', 'calls.cpp', 'elementwise.cpp', 'hostile.cpp', 'movement.cpp', 'weights.cpp')
