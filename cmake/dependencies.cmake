find_package(absl CONFIG REQUIRED)
find_package(libdeflate CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)

if(TSONNX_ONNX_SOURCES)
  include(${CMAKE_CURRENT_LIST_DIR}/private_onnx.cmake)
  set(TSONNX_ONNX ONNX::onnx)
else()
  find_package(Protobuf CONFIG REQUIRED)
  find_package(ONNX CONFIG REQUIRED)
  set(TSONNX_ONNX ONNX::onnx protobuf::libprotobuf)
endif()

if(TSONNX_TORCH_DIR)
  include(${CMAKE_CURRENT_LIST_DIR}/libtorch.cmake)
else()
  set(log_level ${CMAKE_MESSAGE_LOG_LEVEL})
  set(CMAKE_MESSAGE_LOG_LEVEL ERROR) # libtorch warns about a profiler library that nothing here uses
  find_package(Torch CONFIG REQUIRED)
  set(CMAKE_MESSAGE_LOG_LEVEL ${log_level})
endif()
string(REGEX MATCH "^[0-9]+[.][0-9]+" TSONNX_TORCH_MINOR ${Torch_VERSION})

# Only the header: the library itself is loaded at run time, by those who verify.
find_path(TSONNX_ORT_INCLUDE_DIR onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime/core/session onnxruntime REQUIRED)
