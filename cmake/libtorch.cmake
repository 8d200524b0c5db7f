# Defines the target `torch` for the libtorch in the torch package at TSONNX_TORCH_DIR, and Torch_VERSION.
# That package's own CMake files would demand a CUDA toolkit.

if(NOT EXISTS ${TSONNX_TORCH_DIR}/lib/libtorch_cpu.so OR NOT EXISTS ${TSONNX_TORCH_DIR}/include/ATen)
  message(FATAL_ERROR "${TSONNX_TORCH_DIR} holds no libtorch with its headers. Set TSONNX_TORCH_DIR to the folder of "
                      "pip's torch; or, with conda's, call find_package(Torch) first.")
endif()
file(STRINGS ${TSONNX_TORCH_DIR}/version.py Torch_VERSION REGEX "^__version__")
string(REGEX MATCH "[0-9]+[.][0-9]+[.][0-9]+" Torch_VERSION "${Torch_VERSION}")
set(TORCH_INSTALL_PREFIX ${TSONNX_TORCH_DIR})

# Only libtorch's own headers: beside them lies an old protobuf, which would hide any other.
set(tsonnx_torch_headers ${CMAKE_BINARY_DIR}/libtorch)
file(MAKE_DIRECTORY ${tsonnx_torch_headers})
foreach(tsonnx_folder ATen c10 caffe2 fmt kineto pybind11 torch)
  file(CREATE_LINK ${TSONNX_TORCH_DIR}/include/${tsonnx_folder} ${tsonnx_torch_headers}/${tsonnx_folder} SYMBOLIC)
endforeach()

add_library(torch SHARED IMPORTED)
set_target_properties(torch PROPERTIES
                      IMPORTED_LOCATION ${TSONNX_TORCH_DIR}/lib/libtorch_cpu.so
                      INTERFACE_LINK_LIBRARIES ${TSONNX_TORCH_DIR}/lib/libc10.so
                      INTERFACE_INCLUDE_DIRECTORIES "${tsonnx_torch_headers};${tsonnx_torch_headers}/torch/csrc/api/include")
