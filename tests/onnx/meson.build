test_sources += files('editing.cpp', 'files.cpp', 'limits.cpp', 'protos.cpp', 'reading.cpp')
