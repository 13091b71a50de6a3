project(
  'graft',
  'cpp',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: [
    'cpp_std=c++20',
    'optimization=2',
    'debug=false',
    'warning_level=2',
    'default_library=static',
  ],
)

# Results must not depend on whether the processor can fuse a multiply and an add.
add_project_arguments('-ffp-contract=off', '-Wno-missing-field-initializers', language: 'cpp')

fmt_dep = dependency('fmt')
boost_dep = dependency('boost', version: '>=1.81')
utf8proc_dep = dependency('libutf8proc')
eigen_dep = dependency('eigen3', include_type: 'system')

public_includes = include_directories('include')
private_includes = include_directories('.', 'include', 'src')
private_deps = [fmt_dep, boost_dep, eigen_dep, utf8proc_dep]

subdir('src')
subdir('tests')
