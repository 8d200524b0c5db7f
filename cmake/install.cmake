# Two packages come from here: the C++ library with the command line, and (through scikit-build-core) the wheel.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# libtorch and the other dependencies are looked for beside the package first, then where the build found them.
set(found_in $<TARGET_FILE_DIR:torch> $<TARGET_FILE_DIR:ONNX::onnx> $<TARGET_FILE_DIR:protobuf::libprotobuf>
             $<TARGET_FILE_DIR:absl::status>)
set_target_properties(tsonnx tsonnx_cli PROPERTIES INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR};${found_in}"
                      BUILD_WITH_INSTALL_RPATH ON)

if(SKBUILD)
  set_target_properties(tsonnx_native PROPERTIES INSTALL_RPATH "$ORIGIN/../torch/lib;${found_in}")
  install(TARGETS tsonnx_native LIBRARY DESTINATION tsonnx COMPONENT wheel)
  install(FILES ${PROJECT_BINARY_DIR}/python/tsonnx/_build.py DESTINATION tsonnx COMPONENT wheel)
  install(TARGETS tsonnx_cli RUNTIME DESTINATION ${SKBUILD_SCRIPTS_DIR} COMPONENT wheel)
  return()
endif()

set(config_directory ${CMAKE_INSTALL_LIBDIR}/cmake/tsonnx)
install(TARGETS tsonnx EXPORT tsonnx_targets)
install(TARGETS tsonnx_cli)
install(DIRECTORY include/tsonnx TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT tsonnx_targets NAMESPACE tsonnx:: FILE tsonnxTargets.cmake DESTINATION ${config_directory})
write_basic_package_version_file(tsonnxConfigVersion.cmake COMPATIBILITY SameMajorVersion)
configure_file(cmake/tsonnxConfig.cmake.in tsonnxConfig.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tsonnxConfig.cmake ${PROJECT_BINARY_DIR}/tsonnxConfigVersion.cmake
        DESTINATION ${config_directory})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
