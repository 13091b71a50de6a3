compiler_sources += files('pattern_graph.cpp', 'primitives.cpp', 'program.cpp')
