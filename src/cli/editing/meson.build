cli_sources += files('doc.cpp', 'fmt.cpp', 'lsp.cpp')
