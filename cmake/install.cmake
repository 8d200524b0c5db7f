# The C++ package: the shared library, its headers and CMake files, and the command line.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# libtorch and the other dependencies are looked for beside the package first, then where the build found them.
set(TSONNX_DEPENDENCY_DIRECTORIES $<TARGET_FILE_DIR:torch> $<TARGET_FILE_DIR:ONNX::onnx>
                                  $<TARGET_FILE_DIR:protobuf::libprotobuf> $<TARGET_FILE_DIR:absl::status>
                                  $<TARGET_FILE_DIR:libdeflate::libdeflate_shared>)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(tsonnx PROPERTIES INSTALL_RPATH "$ORIGIN;${TSONNX_DEPENDENCY_DIRECTORIES}"
                      BUILD_WITH_INSTALL_RPATH ON)
if(TSONNX_BUILD_CLI)
  set_target_properties(tsonnx_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib};${TSONNX_DEPENDENCY_DIRECTORIES}"
                        BUILD_WITH_INSTALL_RPATH ON)
  install(TARGETS tsonnx_cli)
endif()

set(config_directory ${CMAKE_INSTALL_LIBDIR}/cmake/tsonnx)
install(TARGETS tsonnx EXPORT tsonnx_targets)
install(DIRECTORY include/tsonnx TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
install(EXPORT tsonnx_targets NAMESPACE tsonnx:: FILE tsonnxTargets.cmake DESTINATION ${config_directory})
# Every later release compiles what this one does. The binary interface is another matter, which SOVERSION tracks.
write_basic_package_version_file(tsonnxConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
configure_file(cmake/tsonnxConfig.cmake.in tsonnxConfig.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tsonnxConfig.cmake ${PROJECT_BINARY_DIR}/tsonnxConfigVersion.cmake
        DESTINATION ${config_directory})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_STRIP_FILES ON)
  include(CPack)
endif()
