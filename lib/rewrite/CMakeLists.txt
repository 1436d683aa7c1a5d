add_library(clcl_rewrite STATIC edits.cpp signature.cpp split.cpp survey.cpp work_items.cpp
  fuse/entry.cpp fuse/fuse.cpp fuse/reach.cpp fuse/side.cpp fuse/survey.cpp fuse/tokens.cpp)
target_link_libraries(clcl_rewrite PUBLIC clcl_frontend clcl_analysis)
add_subdirectory(spread)
