compiler_sources += files('program.cpp')
