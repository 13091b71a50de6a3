# PyTorch, for the tests and the benchmark of graft.fx: scripts/python-env --torch installs it.
name: graft-torch
channels: [conda-forge]
dependencies:
  - python=3.11
  - pytorch-cpu=2.13
  - transformers=5.17
  - pytest
