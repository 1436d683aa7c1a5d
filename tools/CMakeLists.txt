add_subdirectory(clcl)
