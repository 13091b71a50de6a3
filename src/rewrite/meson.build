engine_sources += files(
  'cycles.cpp',
  'drafts.cpp',
  'driver.cpp',
  'duplicates.cpp',
  'editor.cpp',
  'plan.cpp',
  'planner.cpp',
  'progress.cpp',
  'same_structure.cpp',
  'selection.cpp',
  'worklist.cpp',
)
