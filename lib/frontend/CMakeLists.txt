# The header is embedded so that the tool needs only Clang's library where it runs.
find_file(base_header_path opencl-c-base.h NO_DEFAULT_PATH NO_CACHE REQUIRED
  HINTS "${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/include"
        "${LLVM_INSTALL_PREFIX}/lib/clang/${LLVM_VERSION_MAJOR}/include")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${base_header_path}")
file(READ "${base_header_path}" base_header)
file(CONFIGURE OUTPUT opencl-c-base.inc CONTENT "R\"header(@base_header@)header\"\n" @ONLY)

add_library(clcl_frontend STATIC
  codegen.cpp compiler.cpp files.cpp limits.cpp macros.cpp options.cpp parse.cpp preprocess.cpp
  printer.cpp)
target_include_directories(clcl_frontend PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(clcl_frontend PUBLIC clcl_metadata clcl_llvm)
