# The layers that direct an export.
tsonnx_component(tsonnx_api BATCHED *.cc ../verify/*.cc ../driver/*.cc ../capture/*.cc ../conditions/*.cc
                                    ../tape/*.cc ../trace/*.cc ../pt2/*.cc
                 LINK tsonnx_torch tsonnx_serialize nlohmann_json::nlohmann_json)
target_precompile_headers(tsonnx_api REUSE_FROM tsonnx_torch)
target_compile_options(tsonnx_api PRIVATE $<$<CONFIG:Sanitize>:-fno-sanitize=vptr>) # as for tsonnx_torch

# The command line and the Python module carry their own copy, so neither needs a symbol that the library hides.
add_library(tsonnx_whole INTERFACE)
target_link_libraries(tsonnx_whole INTERFACE tsonnx_api $<TARGET_OBJECTS:tsonnx_api> tsonnx_internals)

add_library(tsonnx SHARED $<TARGET_OBJECTS:tsonnx_api>)
add_library(tsonnx::tsonnx ALIAS tsonnx)
target_link_libraries(tsonnx PRIVATE tsonnx_internals PUBLIC torch ONNX::onnx absl::status absl::statusor)
# A linker with a sysroot, as conda's is, does not follow the library's own search path.
target_link_libraries(tsonnx INTERFACE $<LINK_ONLY:libdeflate::libdeflate_shared>)
target_include_directories(tsonnx PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_compile_features(tsonnx PUBLIC cxx_std_20)
target_link_options(tsonnx PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(tsonnx PROPERTIES VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

