# The wheel: the Python package, the command line, and a C++ package. It takes libtorch from the torch package and the
# C and C++ runtimes from the system. In tsonnx/lib it carries libdeflate, and abseil, whose Status is in our interface.

foreach(target tsonnx tsonnx_native tsonnx_cli)
  # The old kind of search path comes before LD_LIBRARY_PATH, and also serves the libraries' own dependencies.
  target_link_options(${target} PRIVATE LINKER:--as-needed,--disable-new-dtags)
  # The build has torch without the packages of CUDA that it needs.
  target_link_options(${target} PRIVATE LINKER:--allow-shlib-undefined)
  # The libraries to carry are looked for on the build's search path.
  set_target_properties(${target} PROPERTIES BUILD_RPATH $<TARGET_FILE_DIR:absl::status>
                        INSTALL_RPATH "$ORIGIN/lib;$ORIGIN/../torch/lib")
  install(TARGETS ${target} RUNTIME_DEPENDENCY_SET bundled RUNTIME DESTINATION tsonnx
          LIBRARY DESTINATION tsonnx NAMELINK_SKIP)
  # conda's compiler appends its own folder to the path, and CMake leaves that in place.
  set(installed "\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/tsonnx/$<TARGET_FILE_NAME:${target}>")
  install(CODE "file(RPATH_SET FILE \"${installed}\" NEW_RPATH [[$ORIGIN/lib:$ORIGIN/../torch/lib]])")
endforeach()
set_property(TARGET tsonnx PROPERTY VERSION) # a wheel cannot hold links

install(RUNTIME_DEPENDENCY_SET bundled PRE_INCLUDE_REGEXES "^libabsl_" "^libdeflate" PRE_EXCLUDE_REGEXES "."
        LIBRARY DESTINATION tsonnx/lib)
install(FILES ${PROJECT_BINARY_DIR}/python/tsonnx/_build.py DESTINATION tsonnx)
install(FILES python/_tsonnx_command.py DESTINATION .)

get_target_property(absl_headers absl::config INTERFACE_INCLUDE_DIRECTORIES)
install(DIRECTORY include/tsonnx ${absl_headers}/absl DESTINATION tsonnx/include)
configure_file(cmake/bundled_abseil.h.in bundled_abseil.h)
install(FILES ${PROJECT_BINARY_DIR}/bundled_abseil.h DESTINATION tsonnx/include/tsonnx)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(tsonnxConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
configure_file(cmake/wheelConfig.cmake.in tsonnxConfig.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tsonnxConfig.cmake ${PROJECT_BINARY_DIR}/tsonnxConfigVersion.cmake
              cmake/libtorch.cmake
        DESTINATION tsonnx/cmake)
