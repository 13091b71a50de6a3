cli_sources += files('positions.cpp', 'requests.cpp', 'server.cpp', 'workspace.cpp')
