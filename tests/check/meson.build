test_sources += files('library_test.cpp')
