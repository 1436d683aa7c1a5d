add_library(clcl_rewrite STATIC edits.cpp signature.cpp split.cpp survey.cpp work_items.cpp)
target_link_libraries(clcl_rewrite PUBLIC clcl_frontend clcl_analysis)
