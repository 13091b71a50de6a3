test_sources += files('limits_test.cpp', 'limits_stage_test.cpp', 'run_test.cpp', 'oracle_test.cpp', 'plain_matcher.cpp', 'promotion_test.cpp', 'scripts_test.cpp')
