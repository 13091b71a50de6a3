python = import('python').find_installation('python3', pure: false)
native_sources = files('call.cpp', 'externs.cpp', 'keywords.cpp', 'module.cpp')
subdir('graft')
