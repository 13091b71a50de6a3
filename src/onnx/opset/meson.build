engine_sources += files(
  'conversion.cpp',
  'conversion_steps.cpp',
  'raise_opset.cpp',
)
