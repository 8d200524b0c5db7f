# Defines ONNX::onnx from the sources in ONNX's Python package, at TSONNX_ONNX_SOURCES. It and protobuf are linked in
# and hidden, so a program may have its own of any version.

find_package(Protobuf CONFIG REQUIRED)
find_package(ZLIB REQUIRED)
find_program(TSONNX_PROTOC protoc REQUIRED)
find_library(TSONNX_PROTOBUF_ARCHIVE libprotobuf.a REQUIRED)
find_library(TSONNX_UTF8_ARCHIVE libutf8_validity.a REQUIRED)

# ONNX asks for the lite runtime, which lacks the descriptors that lib/serialize reads.
set(generated ${PROJECT_BINARY_DIR}/generated-onnx)
set(protos onnx/onnx-ml.proto onnx/onnx-operators-ml.proto onnx/onnx-data.proto)
foreach(proto IN LISTS protos)
  file(READ ${TSONNX_ONNX_SOURCES}/${proto} text)
  string(REPLACE "option optimize_for = LITE_RUNTIME;" "" text "${text}")
  file(WRITE ${generated}/${proto} "${text}")
endforeach()
execute_process(COMMAND ${TSONNX_PROTOC} --cpp_out=. ${protos} WORKING_DIRECTORY ${generated} COMMAND_ERROR_IS_FATAL ANY)
set(onnx ${TSONNX_ONNX_SOURCES}/onnx)
file(GLOB_RECURSE sources ${generated}/*.cc ${onnx}/common/*.cc ${onnx}/defs/*.cc ${onnx}/shape_inference/*.cc
     ${onnx}/inliner/*.cc ${onnx}/version_converter/*.cc)

add_library(tsonnx_onnx STATIC ${sources} ${onnx}/checker.cc)
add_library(ONNX::onnx ALIAS tsonnx_onnx)
target_include_directories(tsonnx_onnx SYSTEM PUBLIC ${TSONNX_ONNX_SOURCES} ${generated})
target_compile_definitions(tsonnx_onnx PUBLIC ONNX_ML=1 ONNX_NAMESPACE=onnx)
target_compile_options(tsonnx_onnx PRIVATE -O1)
target_precompile_headers(tsonnx_onnx PRIVATE <onnx/defs/schema.h>)

# All of protobuf, since libtorch exports parts of an older one, which the linker would otherwise take.
get_target_property(needed_by_protobuf protobuf::libprotobuf INTERFACE_LINK_LIBRARIES)
list(FILTER needed_by_protobuf INCLUDE REGEX "absl::")
target_link_libraries(tsonnx_onnx PUBLIC "$<LINK_LIBRARY:WHOLE_ARCHIVE,${TSONNX_PROTOBUF_ARCHIVE}>" ${TSONNX_UTF8_ARCHIVE}
                      ${needed_by_protobuf} ZLIB::ZLIB)
target_link_options(tsonnx_onnx INTERFACE LINKER:--exclude-libs,ALL)
