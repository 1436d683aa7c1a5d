add_subdirectory(clcl)
if(TARGET clcl_analysis)
  add_subdirectory(clcl-rewrite)
endif()
