# What `cmake --install` installs. Every path in it is relative, so that the prefix can be moved.
include(CMakePackageConfigHelpers)
include(AddBalancedKernel.cmake)
include(AddSpreadSources.cmake)

# Linking it raises the C++ standard to what clcl.hpp needs.
target_compile_features(clcl INTERFACE cxx_std_20)

set(programs clcl-cli)
if(TARGET clcl-rewrite)
  add_executable(clcl::clcl-rewrite ALIAS clcl-rewrite)
  list(APPEND programs clcl-rewrite)
endif()

file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
set_property(TARGET ${programs} APPEND PROPERTY INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
# LLVM's libraries may lie outside the dynamic linker's own folders.
set_property(TARGET ${programs} PROPERTY INSTALL_RPATH_USE_LINK_PATH ON)
# Otherwise CMake pads the build's RPATH with empty entries, which stand for the working directory.
set_property(TARGET ${programs} PROPERTY BUILD_WITH_INSTALL_RPATH ON)

install(TARGETS clcl ${programs} EXPORT clcl INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(TARGETS clcl-icd DESTINATION "${CMAKE_INSTALL_LIBDIR}")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/runtime/include/clcl" TYPE INCLUDE)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/clcl")
configure_package_config_file(clclConfig.cmake.in clclConfig.cmake
  INSTALL_DESTINATION "${package_folder}" NO_SET_AND_CHECK_MACRO)
write_basic_package_version_file(clclConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT clcl NAMESPACE clcl:: FILE clclTargets.cmake DESTINATION "${package_folder}")
install(FILES AddBalancedKernel.cmake AddSpreadSources.cmake EmbedKernel.cmake kernel.h.in
  "${CMAKE_CURRENT_BINARY_DIR}/clclConfig.cmake"
  "${CMAKE_CURRENT_BINARY_DIR}/clclConfigVersion.cmake"
  DESTINATION "${package_folder}")

file(RELATIVE_PATH pkgconfig_to_prefix
  "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig" "${CMAKE_INSTALL_PREFIX}")
string(REGEX REPLACE "/$" "" pkgconfig_to_prefix "${pkgconfig_to_prefix}")
file(RELATIVE_PATH prefix_to_include "${CMAKE_INSTALL_PREFIX}" "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(clcl.pc.in clcl.pc @ONLY)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/clcl.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
