# A program with its own ONNX, protobuf and abseil, that links the package in the wheel.
cmake_minimum_required(VERSION 3.22)
project(own_libraries LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
find_package(absl CONFIG REQUIRED)
find_package(Protobuf CONFIG REQUIRED)
find_package(ONNX CONFIG REQUIRED)
find_package(tsonnx REQUIRED)

# Only this target sees the abseil of tsonnx.
add_library(exporting OBJECT exporting.cc)
target_link_libraries(exporting PRIVATE tsonnx::tsonnx)

add_executable(own_libraries main.cc)
target_link_libraries(own_libraries PRIVATE ONNX::onnx protobuf::libprotobuf absl::strings exporting)
