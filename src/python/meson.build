python = import('python').find_installation('python3', pure: false)
native_sources = files('call.cpp', 'externs.cpp', 'module.cpp')
# What the command and the package do alike.
native_sources += files('../cli/job.cpp', '../cli/packs.cpp', '../cli/terminal.cpp')
subdir('graft')
