find_package(GTest CONFIG REQUIRED)

add_compile_options($<$<CONFIG:Release>:-O0>)

# The harness alone sees libtorch and protobuf, so that the tests compile quickly.
tsonnx_component(tsonnx_harness DIRECTORIES harness LINK tsonnx_torch tsonnx_serialize GTest::gmock
                 PRECOMPILE ${TSONNX_COMMON_HEADERS} <ATen/ATen.h> <torch/csrc/jit/api/module.h> <gtest/gtest.h>)

function(tsonnx_test_program name)
  tsonnx_component(${name}_objects DIRECTORIES ${ARGN} LINK GTest::gmock ${TSONNX_ABSL}
                   PRECOMPILE <gmock/gmock.h> <gtest/gtest.h> <absl/strings/str_cat.h> <absl/container/flat_hash_map.h>)
  add_executable(${name})
  target_link_libraries(${name} PRIVATE ${name}_objects tsonnx_harness tsonnx_whole GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()

tsonnx_test_program(core_tests ir target passes eval serialize)
tsonnx_test_program(symbolic_tests symbolics lowering torchscript)

file(GLOB api_test_sources CONFIGURE_DEPENDS api/*.cc)
add_library(api_tests_objects OBJECT ${api_test_sources})
target_link_libraries(api_tests_objects PRIVATE tsonnx_harness)
target_precompile_headers(api_tests_objects REUSE_FROM tsonnx_harness)
add_executable(api_tests $<TARGET_OBJECTS:api_tests_objects>)
target_link_libraries(api_tests PRIVATE tsonnx_whole GTest::gmock GTest::gtest_main)
add_test(NAME api_tests COMMAND api_tests --gtest_brief=1)
