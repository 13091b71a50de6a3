doctest_dep = dependency('doctest')
test_main = static_library('test-main', 'main.cpp', dependencies: doctest_dep)

# Each folder is one test program.
foreach suite : ['base', 'compile', 'engine', 'kernels', 'shapes', 'onnx']
  test_sources = []
  subdir(suite)
  test(
    suite,
    executable(
      'test-' + suite,
      test_sources,
      link_whole: test_main,
      dependencies: [graft_internal_dep, doctest_dep],
    ),
    workdir: meson.project_source_root(),
    timeout: 600,
  )
endforeach
