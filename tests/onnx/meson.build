test_sources += files('editing.cpp', 'files.cpp', 'protos.cpp', 'reading.cpp')
