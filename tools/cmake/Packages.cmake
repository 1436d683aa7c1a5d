# What `cpack` makes: a tarball and, where there is dpkg, a Debian package.
set(CPACK_GENERATOR TGZ)
set(CPACK_PACKAGE_NAME clcl)
set(CPACK_PACKAGE_VENDOR clcl)
set(CPACK_PACKAGE_CONTACT "clcl developers" CACHE STRING "The Debian package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "one OpenCL kernel launch on all the devices of a machine")
set(CPACK_PACKAGE_DESCRIPTION
"clcl works out which bytes each work-group of a kernel touches, splits the
launch where that is safe and faster, and merges the results. It runs
unmodified OpenCL programs, and has interfaces for C and C++.")
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_IGNORE_FILES "/\\.git" "/build(-[a-z]+)?/" /__pycache__/)
set(CPACK_PRE_BUILD_SCRIPTS "${CMAKE_CURRENT_SOURCE_DIR}/DebianLayout.cmake"
  "${CMAKE_CURRENT_SOURCE_DIR}/OpenPermissions.cmake")

# The loader is for the programs that `clcl run` starts, and clcl's headers include OpenCL's.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "ocl-icd-libopencl1 | libopencl1, opencl-c-headers")
if(TARGET clcl-rewrite)
  # `clcl-rewrite spread` reads Clang's own headers, such as stddef.h. dpkg-shlibdeps misses LLVM,
  # which it finds through a link of the development package's.
  get_target_property(llvm_version clcl_llvm CLCL_MAJOR_VERSION)
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS
    ", libllvm${llvm_version}, libclang-common-${llvm_version}-dev")
else()
  set(CPACK_PACKAGE_NAME clcl-runtime)
  string(APPEND CPACK_PACKAGE_DESCRIPTION
    "\n\nThis build has no rewriter, and so needs no LLVM. It splits only kernels that"
    "\nwere rewritten at build time.")
  set(CPACK_DEBIAN_PACKAGE_CONFLICTS clcl)
  set(CPACK_DEBIAN_PACKAGE_REPLACES clcl)
endif()
set(CPACK_PACKAGE_FILE_NAME
  "${CPACK_PACKAGE_NAME}-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR}")

find_program(dpkg_shlibdeps dpkg-shlibdeps NO_CACHE)
if(dpkg_shlibdeps)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "pocl-opencl-icd | opencl-icd")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cmake, pkgconf | pkg-config, python3-sklearn")
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(control "${CMAKE_CURRENT_BINARY_DIR}/debian")
file(CONFIGURE OUTPUT "${control}/triggers" CONTENT "activate-noawait ldconfig\n")
file(CONFIGURE OUTPUT "${control}/shlibs"
  CONTENT "libclcl 0 @CPACK_PACKAGE_NAME@ (>= @PROJECT_VERSION@)\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
  "${control}/triggers" "${control}/shlibs" "${CMAKE_CURRENT_SOURCE_DIR}/postrm")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

include(CPack)
