add_library(clcl_rewrite STATIC edits.cpp fuse.cpp fuse_entry.cpp fuse_reach.cpp fuse_side.cpp
  fuse_survey.cpp signature.cpp split.cpp survey.cpp tokens.cpp work_items.cpp)
target_link_libraries(clcl_rewrite PUBLIC clcl_frontend clcl_analysis)
add_subdirectory(spread)
