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
  'terminal.cpp',
  'why.cpp',
)
subdir('checking')
cli_deps = [dependency('CLI11', include_type: 'system')]
cli_link_args = []

# Shared libraries would take most of the time of a small run, so none is loaded if that can be.
cpp = meson.get_compiler('cpp')
static_runtime = ['-static-libstdc++', '-static-libgcc']
static_utf8proc = cpp.find_library('utf8proc', static: true, required: false)
if (
  is_static
  and get_option('b_sanitize') == 'none'
  and fmt_dep.version().startswith('9.')
  and static_utf8proc.found()
  and cpp.has_multi_link_arguments(static_runtime)
)
  cli_sources += files('fmt.cpp')
  cli_deps += static_utf8proc
  cli_link_args += static_runtime + ['-Wl,--gc-sections']
else
  cli_deps += linked_deps
endif
