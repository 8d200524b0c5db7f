# The internals, as one object library per set of precompiled headers. The shared library, the tests and the
# benchmarks all link tsonnx_internals.

# tsonnx_component(NAME DIRECTORIES ... LINK ... PRECOMPILE ...) compiles every .cc file under the directories.
# Name headers as <path>: an absolute path would keep ccache from serving another checkout.
function(tsonnx_component name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "DIRECTORIES;LINK;PRECOMPILE")
  list(TRANSFORM arg_DIRECTORIES APPEND "/*.cc" OUTPUT_VARIABLE patterns)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  add_library(${name} OBJECT ${sources})
  target_include_directories(${name} PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
  target_link_libraries(${name} PUBLIC ${arg_LINK})
  if(arg_PRECOMPILE)
    target_precompile_headers(${name} PRIVATE ${arg_PRECOMPILE})
  endif()
endfunction()

set(TSONNX_ABSL absl::strings absl::str_format absl::flat_hash_map absl::flat_hash_set
                absl::inlined_vector absl::hash absl::statusor)
set(TSONNX_COMMON_HEADERS
    <algorithm> <cmath> <complex> <deque> <functional> <map> <memory> <numeric> <optional> <ranges> <span> <string>
    <variant> <vector> <absl/container/flat_hash_map.h> <absl/container/flat_hash_set.h>
    <absl/container/inlined_vector.h> <absl/strings/str_cat.h> <absl/strings/str_join.h>)

tsonnx_component(tsonnx_core DIRECTORIES lib/ir lib/lowering passes LINK ${TSONNX_ABSL}
                 PRECOMPILE ${TSONNX_COMMON_HEADERS})
tsonnx_component(tsonnx_symbolics DIRECTORIES symbolics LINK ${TSONNX_ABSL}
                 PRECOMPILE ${TSONNX_COMMON_HEADERS} <symbolics/common/prelude.h>)
tsonnx_component(tsonnx_torch DIRECTORIES lib/torchscript lib/eval LINK ${TSONNX_ABSL} torch ${CMAKE_DL_LIBS}
                 PRECOMPILE ${TSONNX_COMMON_HEADERS} <ATen/ATen.h> <torch/csrc/jit/api/module.h>)
tsonnx_component(tsonnx_serialize DIRECTORIES lib/serialize lib/target LINK ${TSONNX_ABSL} ONNX::onnx protobuf::libprotobuf
                 PRECOMPILE ${TSONNX_COMMON_HEADERS} <onnx/onnx_pb.h>)
target_include_directories(tsonnx_torch SYSTEM PUBLIC ${TSONNX_ORT_INCLUDE_DIR})
target_compile_definitions(tsonnx_serialize PRIVATE TSONNX_VERSION="${PROJECT_VERSION}")

# Symbolics are the bulk of the code and a small part of an export's time.
target_compile_options(tsonnx_symbolics PRIVATE $<$<CONFIG:Release>:-O1>)

# Each symbolics/some_family.cc defines RegisterSomeFamily, and lib/lowering never learns their names.
file(GLOB families CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/symbolics symbolics/*.cc)
set(family_list "")
foreach(family IN LISTS families)
  string(REGEX MATCHALL "[a-z0-9]+_|[a-z0-9]+\\." words ${family})
  set(camel "")
  foreach(word IN LISTS words)
    string(REGEX MATCH "^(.)(.*).$" word ${word})
    string(TOUPPER ${CMAKE_MATCH_1} initial)
    string(APPEND camel ${initial}${CMAKE_MATCH_2})
  endforeach()
  string(APPEND family_list "TSONNX_FAMILY(Register${camel})\n")
endforeach()
file(CONFIGURE OUTPUT generated/families.inc CONTENT "${family_list}")
target_include_directories(tsonnx_symbolics PRIVATE ${PROJECT_BINARY_DIR}/generated)

add_library(tsonnx_internals INTERFACE)
foreach(component tsonnx_core tsonnx_symbolics tsonnx_torch tsonnx_serialize)
  # CMake lists a precompiled header among the objects.
  target_link_libraries(tsonnx_internals INTERFACE ${component} "$<FILTER:$<TARGET_OBJECTS:${component}>,EXCLUDE,[.]gch$>")
endforeach()
