# Debian 12's package is found only through CMake, but one header is all there is to find.
doctest_dep = dependency('doctest', required: false)
if not doctest_dep.found()
  meson.get_compiler('cpp').has_header('doctest/doctest.h', required: true)
  doctest_dep = declare_dependency()
endif
test_main = static_library('test-main', 'main.cpp', dependencies: doctest_dep)

# Each folder is one test program.
foreach suite : ['base', 'compile', 'engine', 'kernels', 'shapes', 'onnx', 'embed', 'inspect', 'fuzz', 'check']
  
  test_sources = []
  subdir(suite)
  test(
    suite,
    executable(
      'test-' + suite,
      test_sources,
      link_whole: test_main,
      # Optimizing the tests themselves takes longer than it saves.
      override_options: ['optimization=0'],
      dependencies: [graft_internal_dep, doctest_dep],
    ),
    workdir: meson.project_source_root(),
    timeout: 600,
  )
endforeach

# The command and the examples, run as users run them.
programs = environment({'GRAFT': graft_command.full_path(), 'PYTHONDONTWRITEBYTECODE': '1'})
built = [graft_command]
foreach variable, program : example_programs
  programs.set(variable, program.full_path())
  built += program
endforeach
test(
  'cli',
  find_program('python3'),
  args: ['-m', 'unittest', 'discover', '--start-directory', meson.current_source_dir() / 'cli'],
  env: programs,
  depends: built,
  timeout: 600,
)

test(
  'verify',
  find_program('python3'),
  args: ['-m', 'unittest', 'discover', '--start-directory', meson.current_source_dir() / 'cli', '--pattern', 'verify_*.py'],
  env: programs,
  depends: graft_command,
  suite: 'long',
  timeout: 900,
)

if get_option('python')
  programs.set('PYTHONPATH', meson.project_build_root() / 'src/python', meson.current_source_dir() / 'cli')
  test(
    'python',
    python,
    args: ['-m', 'unittest', 'discover', '--start-directory', meson.current_source_dir() / 'python'],
    env: programs,
    depends: [graft_command, python_package],
    timeout: 600,
  )
endif
