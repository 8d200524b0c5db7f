set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# The wheel's older compiler has false alarms.
if(SKBUILD)
  add_compile_options(-w)
else()
  add_compile_options(-Wall -Wextra -Wno-missing-field-initializers)
endif()
add_compile_options($<$<CONFIG:Release>:-O2>)

# With these settings, checkouts share what they compile, the one that pip clones included.
find_program(TSONNX_CCACHE ccache)
if(TSONNX_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # ccache does not know conda's GCC by its name, and reuses an unknown compiler's precompiled headers only in place.
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    set(compiler_type CCACHE_COMPILERTYPE=gcc)
  endif()
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env ${compiler_type} CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime ${TSONNX_CCACHE})
endif()

find_program(TSONNX_MOLD mold)
if(TSONNX_MOLD AND NOT SKBUILD)
  add_link_options(-fuse-ld=mold)
endif()
