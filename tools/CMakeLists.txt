include(cmake/Manuals.cmake)

add_subdirectory(train)
add_subdirectory(clcl)
if(CLCL_BUILD_REWRITER)
  add_subdirectory(clcl-rewrite)
endif()
add_subdirectory(cmake)
