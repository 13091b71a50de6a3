python_module = python.extension_module(
  '_native',
  native_sources,
  cpp_args: '-DGRAFT_VERSION="@0@"'.format(meson.project_version()),
  link_args: meson.get_compiler('cpp').get_supported_link_arguments('-Wl,--exclude-libs,ALL', '-Wl,-z,now'),
  dependencies: [
    graft_internal_dep,
    dependency('pybind11', include_type: 'system'),
    python.dependency(include_type: 'system'),
  ],
  subdir: 'graft',
  install: true,
)

package_files = ['__init__.py', '_host.py', '_native.pyi', '_reports.py', 'host.py', 'py.typed']
python.install_sources(package_files, subdir: 'graft')
# So that the package also imports from the build folder.
python_package = [python_module]
foreach name : package_files
  python_package += import('fs').copyfile(name)
endforeach
subdir('fx')
alias_target('python-package', python_package)
