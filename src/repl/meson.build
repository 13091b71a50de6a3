cli_sources += files(
  'checking.cpp',
  'completion.cpp',
  'editing.cpp',
  'entry.cpp',
  'line_editor.cpp',
  'rulebook.cpp',
  'session.cpp',
  'workbench.cpp',
)

# Loading libedit and the libraries that it needs would slow the start of every other command.
libedit = dependency('libedit')
static_libedit = []
foreach name : ['edit', 'tinfo', 'bsd', 'md']
  static_libedit += cpp.find_library(name, static: true, required: false)
endforeach
if cli_link_args != [] and cpp.has_function('el_init', dependencies: static_libedit)
  cli_deps += static_libedit + [libedit.partial_dependency(compile_args: true, includes: true)]
  if cpp.has_function('el_init', dependencies: static_libedit, args: '-static')
    cli_link_args += '-static'
  endif
else
  cli_deps += libedit
endif
