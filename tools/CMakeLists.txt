add_subdirectory(clcl)
if(CLCL_BUILD_REWRITER)
  add_subdirectory(clcl-rewrite)
endif()
