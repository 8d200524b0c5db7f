find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_library(TSONNX_TORCH_PYTHON_LIBRARY torch_python HINTS ${TORCH_INSTALL_PREFIX}/lib REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/tsonnx)

python_add_library(tsonnx_native MODULE WITH_SOABI src/function_caches.cc src/native.cc src/own_thread.cc
                   src/recordings.cc src/reports.cc src/script_attributes.cc src/sources.cc src/values.cc)
set_target_properties(tsonnx_native PROPERTIES UNITY_BUILD ON UNITY_BUILD_RELOCATABLE ON)
target_link_libraries(tsonnx_native PRIVATE tsonnx_whole ${TSONNX_TORCH_PYTHON_LIBRARY})
# It must be the pybind11 of libtorch, which PyPI's torch carries among its headers.
if(NOT TSONNX_TORCH_DIR)
  find_package(pybind11 CONFIG REQUIRED)
  target_link_libraries(tsonnx_native PRIVATE pybind11::headers)
endif()
target_compile_options(tsonnx_native PRIVATE $<$<CONFIG:Release>:-O1>)
target_link_options(tsonnx_native PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/src/exports.map)
set_target_properties(tsonnx_native PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})

# Links, so that an edit needs no build.
file(GLOB_RECURSE python_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tsonnx tsonnx/*.py tsonnx/*.pyi tsonnx/py.typed)
file(MAKE_DIRECTORY ${package}/_capture)
foreach(name IN LISTS python_files)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tsonnx/${name} ${package}/${name} SYMBOLIC)
endforeach()
file(STRINGS ${PROJECT_SOURCE_DIR}/tools/wheel/torch_versions.txt torch_versions)
configure_file(src/_build.py.in ${package}/_build.py)

add_custom_target(tsonnx_python DEPENDS tsonnx_native)
