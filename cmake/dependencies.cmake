find_package(absl CONFIG REQUIRED)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(ONNX CONFIG REQUIRED)
set(log_level ${CMAKE_MESSAGE_LOG_LEVEL})
set(CMAKE_MESSAGE_LOG_LEVEL ERROR) # libtorch warns about a profiler library that nothing here uses
find_package(Torch CONFIG REQUIRED)
set(CMAKE_MESSAGE_LOG_LEVEL ${log_level})

set(TSONNX_DEPENDENCY_DIRECTORIES $<TARGET_FILE_DIR:torch> $<TARGET_FILE_DIR:ONNX::onnx>
                                  $<TARGET_FILE_DIR:protobuf::libprotobuf> $<TARGET_FILE_DIR:absl::status>)

# Only the header: the library itself is loaded at run time, by those who verify.
find_path(TSONNX_ORT_INCLUDE_DIR onnxruntime_cxx_api.h PATH_SUFFIXES onnxruntime/core/session onnxruntime REQUIRED)
