compiler_sources += files(
  'compile.cpp',
  'compiler.cpp',
  'emit_control.cpp',
  'emit_nodes.cpp',
  'emit_repetition.cpp',
  'emit_roots.cpp',
  'emitter.cpp',
  'hiding.cpp',
  'probes.cpp',
  'stages.cpp',
  'targets.cpp',
)
