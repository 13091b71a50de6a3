engine_sources += files(
  'history_reader.cpp',
  'history_writer.cpp',
  'recorder.cpp',
  'records.cpp',
  'why.cpp',
  'words.cpp',
)
