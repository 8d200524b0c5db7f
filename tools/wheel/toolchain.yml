# What builds a wheel, whatever the system has. The compiler is no newer than the oldest libstdc++ that a wheel runs on.
name: tsonnx-wheel
channels: [conda-forge]
dependencies:
  - gxx_linux-64=12
  - sysroot_linux-64=2.28
  - libprotobuf-static=6.33
  - libabseil=20260107
  - zlib
  - cli11
  - libdeflate
  - nlohmann_json
  - onnxruntime-cpp=1.24=*cpu
  - cmake
  - ninja
  - ccache
  - patchelf
