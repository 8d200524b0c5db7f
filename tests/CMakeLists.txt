find_package(GTest CONFIG REQUIRED)

add_compile_options($<$<CONFIG:Release>:-O0>)

# The harness and the tests of the upper layers alone see libtorch and protobuf, so that the rest compile quickly.
tsonnx_component(tsonnx_harness ALONE harness/*.cc LINK tsonnx_torch tsonnx_serialize GTest::gmock
                 PRECOMPILE ${TSONNX_COMMON_HEADERS} <ATen/ATen.h> <torch/csrc/jit/api/module.h> <gtest/gtest.h>)

function(tsonnx_test_program name)
  add_executable(${name})
  target_link_libraries(${name} PRIVATE ${name}_objects tsonnx_harness tsonnx_whole GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()

set(light LINK GTest::gmock ${TSONNX_ABSL}
          PRECOMPILE <gmock/gmock.h> <gtest/gtest.h> <absl/strings/str_cat.h> <absl/container/flat_hash_map.h>)

# Graphs that are built by hand.
file(GLOB pass_tests CONFIGURE_DEPENDS passes/*/*.cc)
list(FILTER pass_tests EXCLUDE REGEX "programs_test[.]cc$")
tsonnx_component(core_tests_objects ALONE ir/*.cc target/*.cc aten/*.cc serialize/*.cc ${pass_tests} ${light})
tsonnx_test_program(core_tests)

# Whole programs, beside libtorch. They are one executable, which fails if they leave a symbolic unreached.
tsonnx_component(symbolic_tests_objects
                 ALONE symbolics/*/*.cc lowering/*.cc lowering/*/*.cc passes/*/*programs_test.cc ${light})
tsonnx_test_program(symbolic_tests)

tsonnx_component(api_tests_objects ALONE program/*.cc torchscript/*.cc tape/*.cc capture/*.cc conditions/*.cc
                                         pt2/*.cc verify/*.cc api/*.cc
                 LINK tsonnx_harness)
target_precompile_headers(api_tests_objects REUSE_FROM tsonnx_harness)
tsonnx_test_program(api_tests)

# On its own, so that ThreadSanitizer's build needs no other test.
add_executable(thread_tests threads/threads_test.cc)
target_link_libraries(thread_tests PRIVATE tsonnx_whole GTest::gtest_main)
add_test(NAME thread_tests COMMAND thread_tests --gtest_brief=1)

add_subdirectory(fuzz)
