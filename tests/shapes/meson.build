test_sources += files('dim_test.cpp', 'shape_rules_test.cpp')
