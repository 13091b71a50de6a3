subdir('kernels')
subdir('shapes')

engine_sources += files(
  'dialect.cpp',
  'conversion.cpp',
  'conversion_steps.cpp',
  'encoder.cpp',
  'inline_body.cpp',
  'input_file.cpp',
  'model.cpp',
  'names.cpp',
  'node_writer.cpp',
  'notes.cpp',
  'output_file.cpp',
  'part_reader.cpp',
  'raise_opset.cpp',
  'region_reader.cpp',
  'region_writer.cpp',
  'save.cpp',
  'side_file.cpp',
  'scope.cpp',
  'source.cpp',
  'stored_tensor.cpp',
  'tensor_writer.cpp',
  'wire.cpp',
  'writer.cpp',
)
