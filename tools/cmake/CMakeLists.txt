# What other projects get, whether they find the package or add this tree.
include(AddBalancedKernel.cmake)
include(AddSpreadSources.cmake)

# Linking it raises the C++ standard to what clcl.hpp needs, in projects that have C++.
target_compile_features(clcl INTERFACE "$<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_20>")

set(programs clcl-cli)
add_executable(clcl::clcl-cli ALIAS clcl-cli)
if(TARGET clcl-rewrite)
  add_executable(clcl::clcl-rewrite ALIAS clcl-rewrite)
  list(APPEND programs clcl-rewrite)
  if(NOT PROJECT_IS_TOP_LEVEL)
    # They run it, and the other project may build only the targets that it names.
    add_dependencies(clcl clcl-rewrite)
    add_dependencies(clcl-cli clcl-rewrite)
  endif()
endif()

# Libraries that a machine lacks can be put into the prefix.
set_property(TARGET ${programs} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
set_property(TARGET clcl clcl-icd APPEND PROPERTY INSTALL_RPATH "$ORIGIN")
# LLVM's and fmt's may lie outside the dynamic linker's own folders.
set_property(TARGET ${programs} clcl clcl-icd PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
# Otherwise CMake pads the build's RPATH with empty entries, which stand for the working directory.
set_property(TARGET ${programs} clcl clcl-icd PROPERTY BUILD_WITH_INSTALL_RPATH ON)

if(CLCL_INSTALL)
  include(Install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(Packages.cmake)
  endif()
endif()
