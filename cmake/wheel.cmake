# The wheel, as scikit-build-core builds it. It takes libtorch from the torch package, the C and C++ runtimes from the
# system, and carries the rest in tsonnx/lib.

# Newer compilers call a few functions that the system's C++ runtime may lack.
add_library(tsonnx_older_runtime OBJECT python/src/older_runtime.cc)

foreach(target tsonnx_native tsonnx_cli)
  target_link_libraries(${target} PRIVATE tsonnx_older_runtime)
  # The old kind of search path comes before LD_LIBRARY_PATH, and also serves the libraries' own dependencies.
  target_link_options(${target} PRIVATE LINKER:--as-needed,--disable-new-dtags)
  # The libraries to carry are looked for on the build's search path.
  set_target_properties(${target} PROPERTIES BUILD_RPATH "${TSONNX_DEPENDENCY_DIRECTORIES}" INSTALL_RPATH "$ORIGIN/lib")
  install(TARGETS ${target} RUNTIME_DEPENDENCY_SET bundled LIBRARY DESTINATION tsonnx RUNTIME DESTINATION tsonnx)
  # conda's compiler appends its own folder to the path, and CMake leaves that in place.
  set(installed "\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/tsonnx/$<TARGET_FILE_NAME:${target}>")
  install(CODE "file(RPATH_SET FILE \"${installed}\" NEW_RPATH [[$ORIGIN/lib]])")
endforeach()

install(RUNTIME_DEPENDENCY_SET bundled PRE_INCLUDE_REGEXES "^lib(onnx|protobuf|utf8_|absl_)" PRE_EXCLUDE_REGEXES "."
        LIBRARY DESTINATION tsonnx/lib)
install(FILES ${PROJECT_BINARY_DIR}/python/tsonnx/_build.py DESTINATION tsonnx)
install(FILES python/_tsonnx_command.py DESTINATION .)
