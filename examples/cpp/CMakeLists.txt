cmake_minimum_required(VERSION 3.22)
project(tsonnx_example LANGUAGES CXX)

set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
find_package(tsonnx REQUIRED)

add_executable(train_and_export train_and_export.cc)
target_link_libraries(train_and_export PRIVATE tsonnx::tsonnx)
