# Torch, ONNX and protobuf must move as one.
name: tsonnx
channels: [conda-forge]
dependencies:
  - python=3.11
  - pytorch=2.13.0=cpu_mkl*
  - libtorch=2.13.0=cpu_mkl*
  - libonnx=1.22
  - onnx=1.22
  - libprotobuf=7.35
  - libabseil=20260526
  - pybind11=3.0
  - cli11
  - libdeflate
  - nlohmann_json
  - gxx_linux-64=15
  - cmake
  - ninja
  - mold
  - ccache
  - scikit-build-core
  - pip
  # tests and benchmarks
  - gtest
  - benchmark
  - onnxruntime=1.26=*cpu
  - onnxruntime-cpp=1.24=*cpu
  - torchvision=0.28=cpu*
  - transformers=5.17
  - timm
  - onnxslim
  - pytest
  - pytest-xdist
  - hypothesis
  - clang-tools=22
  - ruff
  - mypy
