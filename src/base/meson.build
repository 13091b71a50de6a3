compiler_sources += files(
  'dim.cpp',
  'dim_order.cpp',
  'dim_polynomial.cpp',
  'dim_text.cpp',
  'dtype.cpp',
  'location.cpp',
  'report.cpp',
  'report_json.cpp',
  'tensor.cpp',
  'tensor_elements.cpp',
  'text.cpp',
)
