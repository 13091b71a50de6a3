fx_files = [
  '__init__.py',
  '_adapter.py',
  '_calls.py',
  '_describe.py',
  '_inductor.py',
  '_kernels.py',
  '_program.py',
  '_schemas.py',
  '_storage.py',
  'dialect.rule',
  'standard.rule',
]
# The spellings.rule in this folder is a link, so that the pack also compiles where it lies.
fx_files += meson.project_source_root() / 'stdlib_rules/patterns/spellings.rule'
python.install_sources(fx_files, subdir: 'graft/fx')
foreach name : fx_files
  python_package += import('fs').copyfile(name)
endforeach
