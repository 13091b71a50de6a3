subdir('kernels')
subdir('shapes')

engine_sources += files()
