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
    # ccache cannot share what is compiled with a precompiled header.
    'b_pch=false',
  ],
)

# Results must not depend on whether the processor can fuse a multiply and an add.
add_project_arguments('-ffp-contract=off', '-Wno-missing-field-initializers', language: 'cpp')
# Without this, GCC inlines no exported function in position-independent code.
add_project_arguments('-fno-semantic-interposition', language: 'cpp')

fmt_dep = dependency('fmt')
# Newer releases of Meson miss a Boost that has only its headers. This header came in 1.81.
boost_dep = dependency('boost', version: '>=1.81', required: false)
if not boost_dep.found()
  meson.get_compiler('cpp').has_header('boost/unordered/unordered_flat_map.hpp', required: true)
endif
utf8proc_dep = dependency('libutf8proc')
eigen_dep = dependency('eigen3', include_type: 'system')

common_headers = meson.project_source_root() / 'tools/common_headers.hpp'
public_includes = include_directories('include')
private_includes = include_directories('.', 'include', 'src')
# Compiling and linking are kept apart, since the command and the Python module may hold these two.
linked_deps = [fmt_dep, utf8proc_dep]
private_deps = [boost_dep, eigen_dep]
foreach dep : linked_deps
  private_deps += dep.partial_dependency(compile_args: true, includes: true)
endforeach

subdir('src')

graft_dep = declare_dependency(
  link_with: graft_lib,
  include_directories: public_includes,
  dependencies: [
    fmt_dep.partial_dependency(link_args: true),
    utf8proc_dep.partial_dependency(link_args: true),
  ],
)
meson.override_dependency('graft', graft_dep)

if get_option('library')
  install_subdir('include/graft', install_dir: get_option('includedir'))
  import('pkgconfig').generate(
    name: 'graft',
    description: 'A rule language for rewriting computation graphs',
    libraries: ['-L${libdir}', '-lgraft'],
    requires: ['fmt', 'libutf8proc'],
  )
  configure_file(
    input: 'tools/graftConfig.cmake.in',
    output: 'graftConfig.cmake',
    configuration: {
      'libdir': get_option('prefix') / get_option('libdir'),
      'includedir': get_option('prefix') / get_option('includedir'),
    },
    install_dir: get_option('libdir') / 'cmake/graft',
  )
endif

if get_option('python')
  subdir('src/python')
endif

if get_option('command')
  subdir('src/cli')
  subdir('src/cli/editing')
  subdir('src/lsp')
  subdir('src/repl')
  graft_command = executable(
    'graft',
    cli_sources,
    cpp_pch: common_headers,
    cpp_args: '-DGRAFT_VERSION="@0@"'.format(meson.project_version()),
    include_directories: private_includes,
    link_with: graft_core,
    link_args: cli_link_args,
    dependencies: private_deps + cli_deps + held_deps,
    install: true,
  )
  if get_option('tests') and not meson.is_subproject()
    subdir('examples')
    subdir('tests')
    executable('print-types', 'tools/print_types.cpp', dependencies: graft_internal_dep)
  endif
endif
