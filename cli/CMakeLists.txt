find_package(CLI11 CONFIG REQUIRED)

# An object library, since an executable's own sources get flags that rule out libtorch's precompiled header.
set(commands export.cc inspect.cc ops.cc options.cc outcome.cc verify.cc)
list(TRANSFORM commands PREPEND ${PROJECT_SOURCE_DIR}/cli/)
add_library(tsonnx_commands OBJECT main.cc ${commands})
target_link_libraries(tsonnx_commands PRIVATE tsonnx_api CLI11::CLI11 nlohmann_json::nlohmann_json)
tsonnx_compile_in_batches(tsonnx_commands ${commands})
target_precompile_headers(tsonnx_commands REUSE_FROM tsonnx_torch)
set_source_files_properties(main.cc PROPERTIES COMPILE_DEFINITIONS TSONNX_VERSION="${PROJECT_VERSION}"
                            SKIP_PRECOMPILE_HEADERS ON COMPILE_OPTIONS $<$<CONFIG:Release>:-O0>)

add_executable(tsonnx_cli $<TARGET_OBJECTS:tsonnx_commands>)
target_link_libraries(tsonnx_cli PRIVATE tsonnx_whole)
set_target_properties(tsonnx_cli PROPERTIES OUTPUT_NAME tsonnx RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
