cli_sources = files(
  'apply.cpp',
  'arguments.cpp',
  'explain.cpp',
  'find.cpp',
  'heap.cpp',
  'main.cpp',
  'packs.cpp',
  'show.cpp',
  'signals.cpp',
  'status_line.cpp',
  'terminal.cpp',
  'why.cpp',
)
subdir('checking')
cli_deps = [dependency('CLI11', include_type: 'system')]
cli_link_args = []

# Shared libraries would take most of the time of a small run, so none is loaded if that can be.
cpp = meson.get_compiler('cpp')
static_runtime = ['-static-libstdc++', '-static-libgcc']
if holds_its_libraries and get_option('b_sanitize') == 'none' and cpp.has_multi_link_arguments(static_runtime)
  cli_link_args += static_runtime + ['-Wl,--gc-sections']
endif
