# What `cmake --install` installs. Every path in it is relative, so that the prefix can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS clcl ${programs} EXPORT clcl INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(TARGETS clcl-icd DESTINATION "${CMAKE_INSTALL_LIBDIR}")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/runtime/include/clcl" TYPE INCLUDE)
install(FILES ../train/fit.py DESTINATION "${CMAKE_INSTALL_DATADIR}/clcl")
if(DEFINED manuals_folder)
  install(DIRECTORY "${manuals_folder}/man/" TYPE MAN)
  install(DIRECTORY "${manuals_folder}/share/" TYPE DATA)
endif()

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

# The pages link to each other as they do in the source tree.
set(manual "${CMAKE_INSTALL_DATAROOTDIR}/doc/clcl")
install(FILES "${PROJECT_SOURCE_DIR}/README.md" DESTINATION "${manual}")
install(DIRECTORY "${PROJECT_SOURCE_DIR}/docs" "${PROJECT_SOURCE_DIR}/examples"
  DESTINATION "${manual}" PATTERN build EXCLUDE)
