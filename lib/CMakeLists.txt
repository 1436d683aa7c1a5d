add_subdirectory(metadata)

if(NOT CLCL_BUILD_REWRITER)
  return()
endif()

set(CLCL_LLVM_VERSION "" CACHE STRING
  "Major version of LLVM and Clang to build with; if empty, 16 where installed, otherwise 19")
if(CLCL_LLVM_VERSION)
  set(versions ${CLCL_LLVM_VERSION})
else()
  set(versions 16 19)
endif()
list(TRANSFORM versions PREPEND llvm-config- OUTPUT_VARIABLE names)
find_program(llvm_config NAMES ${names} llvm-config NO_CACHE)
if(llvm_config)
  execute_process(COMMAND "${llvm_config}" --cmakedir
    OUTPUT_VARIABLE llvm_hint OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()
find_package(LLVM QUIET CONFIG HINTS "${llvm_hint}")
if(NOT LLVM_FOUND)
  message(FATAL_ERROR "clcl-rewrite needs LLVM and Clang 16 or later. Install them, set LLVM_DIR, "
    "or set CLCL_BUILD_REWRITER=OFF to build only the runtime.")
endif()
if(LLVM_VERSION_MAJOR LESS 16 OR
   (CLCL_LLVM_VERSION AND NOT LLVM_VERSION_MAJOR EQUAL CLCL_LLVM_VERSION))
  list(JOIN versions " or " wanted)
  message(FATAL_ERROR "Found LLVM ${LLVM_PACKAGE_VERSION} in ${LLVM_DIR}, but need ${wanted}. "
    "Use a fresh build folder, set LLVM_DIR, or set CLCL_BUILD_REWRITER=OFF.")
endif()

# Clang's own CMake package insists on every Clang tool being installed.
find_library(clang_library NAMES clang-cpp HINTS "${LLVM_LIBRARY_DIR}"
  NO_DEFAULT_PATH NO_CACHE REQUIRED)

add_library(clcl_llvm INTERFACE)
target_include_directories(clcl_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(clcl_llvm INTERFACE "${clang_library}" LLVM)
target_compile_options(clcl_llvm INTERFACE $<$<NOT:$<BOOL:${LLVM_ENABLE_RTTI}>>:-fno-rtti>)
set_target_properties(clcl_llvm PROPERTIES CLCL_TOOLS_DIR "${LLVM_TOOLS_BINARY_DIR}"
  CLCL_MAJOR_VERSION ${LLVM_VERSION_MAJOR})
add_subdirectory(frontend)
add_subdirectory(analysis)
add_subdirectory(rewrite)
