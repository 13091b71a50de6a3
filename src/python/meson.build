python = import('python').find_installation('python3', pure: false)
native_sources = files(
  'aliases.cpp',
  'call.cpp',
  'checks.cpp',
  'externs.cpp',
  'foreign_host.cpp',
  'foreign_values.cpp',
  'keywords.cpp',
  'module.cpp',
  'rules.cpp',
  'subject.cpp',
)
subdir('graft')
