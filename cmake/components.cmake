# The internals, as one object library per set of precompiled headers. The shared library, the tests and the
# benchmarks all link tsonnx_internals.

# Loading the precompiled header and instantiating the same templates again is most of the time of a small file, so the
# files of a folder are compiled a few at a time. Their file-local names must differ.
function(tsonnx_compile_in_batches target)
  set(batch_size 8)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
  foreach(source IN LISTS ARGN)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    math(EXPR count_${folder} "${count_${folder}} + 1")
    math(EXPR batch "(${count_${folder}} - 1) / ${batch_size}")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${batch})
  endforeach()
endfunction()

# tsonnx_component(NAME BATCHED ... ALONE ... LINK ... PRECOMPILE ...) compiles the .cc files that match the patterns.
# Name headers as <path>: an absolute path would keep ccache from serving another checkout.
function(tsonnx_component name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "BATCHED;ALONE;LINK;PRECOMPILE")
  foreach(kind BATCHED ALONE)
    set(${kind} "")
    if(arg_${kind})
      file(GLOB ${kind} CONFIGURE_DEPENDS ${arg_${kind}})
    endif()
  endforeach()
  add_library(${name} OBJECT ${BATCHED} ${ALONE})
  tsonnx_compile_in_batches(${name} ${BATCHED})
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

# The rules of legalize and workarounds are named after their operators, so their names repeat.
tsonnx_component(tsonnx_core
                 BATCHED lib/ir/*.cc lib/ir/inference/*.cc lib/lowering/*.cc lib/lowering/control/*.cc
                         passes/common/*.cc passes/prepare/*.cc passes/optimize/*.cc
                 ALONE passes/*.cc passes/legalize/*.cc passes/shrink/*.cc passes/workarounds/*.cc
                 LINK ${TSONNX_ABSL} PRECOMPILE ${TSONNX_COMMON_HEADERS})
tsonnx_component(tsonnx_symbolics BATCHED symbolics/*/*.cc LINK ${TSONNX_ABSL}
                 PRECOMPILE ${TSONNX_COMMON_HEADERS} <symbolics/common/prelude.h>)
tsonnx_component(tsonnx_torch BATCHED lib/aten/*.cc lib/program/*.cc lib/torchscript/*.cc ALONE lib/archive/*.cc
                 LINK ${TSONNX_ABSL} torch libdeflate::libdeflate_shared ${CMAKE_DL_LIBS}
                 PRECOMPILE ${TSONNX_COMMON_HEADERS} <ATen/ATen.h> <torch/csrc/jit/api/module.h>)
tsonnx_component(tsonnx_serialize BATCHED lib/serialize/*.cc lib/target/*.cc
                 LINK ${TSONNX_ABSL} ${TSONNX_ONNX}
                 PRECOMPILE ${TSONNX_COMMON_HEADERS} <onnx/onnx_pb.h>)
# A macro of <sys/mman.h> has the name of an enumerator in ONNX's parser.
set_source_files_properties(lib/serialize/mapped_writer.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_include_directories(tsonnx_torch SYSTEM PUBLIC ${TSONNX_ORT_INCLUDE_DIR})
# libtorch hides the type information of some of its classes, which this check of UBSan would need.
target_compile_options(tsonnx_torch PRIVATE $<$<CONFIG:Sanitize>:-fno-sanitize=vptr>)
target_compile_definitions(tsonnx_serialize PRIVATE TSONNX_VERSION="${PROJECT_VERSION}")

# Symbolics are the bulk of the code and a small part of an export's time.
target_compile_options(tsonnx_symbolics PRIVATE $<$<CONFIG:Release>:-O1>)

# At -O2 alone, GCC leaves most loops over weights scalar.
target_compile_options(tsonnx_serialize PRIVATE $<$<CONFIG:Release>:-ftree-vectorize>)

# Each symbolics/FOLDER/some_family.cc defines some_family::Register, and lib/lowering never learns their names.
file(GLOB families CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} symbolics/*/*.cc)
list(FILTER families EXCLUDE REGEX "^symbolics/(builtin|common)/")
list(TRANSFORM families REPLACE "^.*/(.*)[.]cc$" "TSONNX_FAMILY(\\1)\n")
list(SORT families)
list(JOIN families "" family_list)
file(CONFIGURE OUTPUT generated/families.inc CONTENT "${family_list}")
string(REPLACE "." ", kTorchMinor = " torch_version ${TSONNX_TORCH_MINOR})
file(CONFIGURE OUTPUT generated/torch_version.inc CONTENT "constexpr int kTorchMajor = ${torch_version};\n")
target_include_directories(tsonnx_symbolics PRIVATE ${PROJECT_BINARY_DIR}/generated)

add_library(tsonnx_internals INTERFACE)
foreach(component tsonnx_core tsonnx_symbolics tsonnx_torch tsonnx_serialize)
  # CMake lists a precompiled header among the objects.
  target_link_libraries(tsonnx_internals INTERFACE ${component} "$<FILTER:$<TARGET_OBJECTS:${component}>,EXCLUDE,[.]gch$>")
endforeach()
