# The Python side of the tests, tools and benchmarks: scripts/python-env installs it.
name: graft
channels: [conda-forge]
dependencies:
  - python=3.11
  - numpy
  - onnx=1.22
  - onnxruntime=1.24.2=*cpu*
  - onnxscript=0.5.6
  - onnxslim=0.1.90
  - pytest
  - pytest-xdist
  - ruff=0.16
  - mypy=1.20
