compiler_sources += files('builder.cpp', 'parser.cpp', 'tokens.cpp', 'tree.cpp', 'unexpected.cpp')
