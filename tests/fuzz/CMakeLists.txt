# Every build compiles the fuzzer, so that it keeps up with the code. Only that of tools/fuzz.sh links it.
add_library(fuzz_objects OBJECT parsers.cc)
target_link_libraries(fuzz_objects PRIVATE tsonnx_api)
if(CMAKE_BUILD_TYPE STREQUAL Fuzz)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE fuzz_objects tsonnx_whole -fsanitize=fuzzer)
endif()
