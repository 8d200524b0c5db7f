find_package(GTest CONFIG REQUIRED)
find_library(TSONNX_ORT_LIBRARY onnxruntime REQUIRED)

add_compile_options($<$<CONFIG:Release>:-O0>)

# The harness alone sees libtorch, protobuf and ONNX Runtime, so that the tests compile quickly.
tsonnx_component(tsonnx_harness DIRECTORIES harness LINK tsonnx_torch tsonnx_serialize GTest::gmock ${TSONNX_ORT_LIBRARY}
                 PRECOMPILE ${TSONNX_COMMON_HEADERS} <ATen/ATen.h> <torch/csrc/jit/api/module.h> <gtest/gtest.h>)

function(tsonnx_test_program name)
  tsonnx_component(${name}_objects DIRECTORIES ${ARGN} LINK GTest::gmock ${TSONNX_ABSL}
                   PRECOMPILE <gmock/gmock.h> <gtest/gtest.h> <absl/strings/str_cat.h> <absl/container/flat_hash_map.h>)
  add_executable(${name})
  target_link_libraries(${name} PRIVATE ${name}_objects tsonnx_harness tsonnx_internals GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()

tsonnx_test_program(core_tests ir passes eval serialize)
tsonnx_test_program(symbolic_tests symbolics lowering torchscript)
