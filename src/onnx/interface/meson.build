engine_sources += files(
  'edit.cpp',
  'input_sizes.cpp',
  'input_value.cpp',
  'value_index.cpp',
)
