project('embed', 'cpp', default_options: ['cpp_std=c++20'])

# An installed graft, or else a copy in subprojects/graft.
graft = dependency('graft', fallback: 'graft', default_options: ['command=false'])
executable('embed', 'main.cpp', dependencies: graft)
