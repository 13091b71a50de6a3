test_sources += files('editing.cpp', 'files.cpp', 'job.cpp', 'limits.cpp', 'protos.cpp', 'reading.cpp')
