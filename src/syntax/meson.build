compiler_sources += files('builder.cpp', 'parser.cpp', 'tree.cpp', 'unexpected.cpp')
