# The runtimes that tests run in processes of their own: scripts/python-env --runtimes installs them.
# OpenCV conflicts with onnx 1.22, and the newest ONNX Runtime comes from npm.
name: graft-runtimes
channels: [conda-forge]
dependencies:
  - python=3.12
  - py-opencv=4.13=headless*
  - nodejs=22
  # Software Vulkan, for ONNX Runtime's WebGPU provider.
  - mesa-lavapipe
  - libvulkan-loader
