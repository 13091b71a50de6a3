test_sources += files('replay_test.cpp', 'targets.cpp')

if get_option('fuzzers')
  fuzz_targets = static_library('fuzz-targets', 'targets.cpp', dependencies: graft_internal_dep)
  foreach target : ['rules', 'model', 'provenance']
    executable(
      'fuzz-' + target,
      'entry.cpp',
      cpp_args: '-DGRAFT_FUZZ_TARGET=' + target,
      link_args: '-fsanitize=fuzzer',
      link_with: fuzz_targets,
      dependencies: graft_internal_dep,
    )
  endforeach
endif
