add_library(clcl_rewrite STATIC layouts.cpp partial_operations.cpp pragmas.cpp signature.cpp
  split.cpp survey.cpp tokens.cpp work_items.cpp
  fuse/entry.cpp fuse/fuse.cpp fuse/reach.cpp fuse/side.cpp fuse/survey.cpp
  link/link.cpp link/meanings.cpp link/survey.cpp)
target_link_libraries(clcl_rewrite PUBLIC clcl_frontend clcl_analysis)
add_subdirectory(spread)
