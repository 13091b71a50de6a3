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
python.install_sources(fx_files, subdir: 'graft/fx')
foreach name : fx_files
  python_package += import('fs').copyfile(name)
endforeach
