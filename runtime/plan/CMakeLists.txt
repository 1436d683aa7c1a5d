add_library(clcl_plan STATIC
  directory.cpp
  dispenser.cpp
  division.cpp
  ladder.cpp
  local_size.cpp
  plan_cache.cpp
  schedule.cpp)
target_include_directories(clcl_plan PUBLIC ..)
target_link_libraries(clcl_plan PUBLIC clcl_metadata)
