subdir('interface')
subdir('io')
subdir('kernels')
subdir('ops')
subdir('opset')
subdir('shapes')

engine_sources += files(
  'dialect.cpp',
  'inline_body.cpp',
  'job.cpp',
  'model.cpp',
  'names.cpp',
  'notes.cpp',
)
