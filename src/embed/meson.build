engine_sources += files('host_kit.cpp', 'outline.cpp', 'reload.cpp')
