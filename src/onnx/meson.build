subdir('interface')
subdir('io')
subdir('ops')
subdir('opset')

engine_sources += files(
  'dialect.cpp',
  'inline_body.cpp',
  'job.cpp',
  'model.cpp',
  'names.cpp',
  'notes.cpp',
)
