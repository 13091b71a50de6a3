subdir('io')
subdir('kernels')
subdir('opset')
subdir('shapes')

engine_sources += files(
  'dialect.cpp',
  'inline_body.cpp',
  'model.cpp',
  'names.cpp',
  'notes.cpp',
)
