executable('embed-example', 'embed/main.cpp', dependencies: graft_dep)
calc = executable('calc-example', 'calc/ir.cpp', 'calc/main.cpp', dependencies: graft_dep)
ssa_sources = files('ssa/adapter.cpp', 'ssa/interpreter.cpp', 'ssa/text.cpp', 'ssa/verify.cpp')
ssa = executable('ssa-example', ssa_sources, 'ssa/main.cpp', dependencies: graft_dep)
example_programs = {'GRAFT_CALC': calc, 'GRAFT_SSA': ssa}

# MLIR has no pkg-config file, and lives in LLVM's folders.
llvm_config = find_program('llvm-config-19', required: get_option('mlir'))
if llvm_config.found()
  llvm_folder = run_command(llvm_config, '--prefix', check: true).stdout().strip()
  mlir_libs = []
  foreach name : ['MLIR', 'LLVM']
    mlir_libs += meson.get_compiler('cpp').find_library(name, dirs: llvm_folder / 'lib')
  endforeach
  example_programs += {
    'GRAFT_MLIR': executable(
      'graft-mlir',
      'mlir/adapter.cpp',
      'mlir/main.cpp',
      'mlir/translator.cpp',
      cpp_args: ['-isystem', llvm_folder / 'include'],
      dependencies: [graft_dep, mlir_libs],
    ),
  }
endif
