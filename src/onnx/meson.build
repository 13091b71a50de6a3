subdir('io')
subdir('kernels')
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
engine_sources += files('../driver/job.cpp', '../driver/options.cpp', '../driver/pack_selection.cpp', '../driver/statistics.cpp')
