add_library(clcl_plan STATIC
  job_cost.cpp
  balance.cpp
  directory.cpp
  dispenser.cpp
  division.cpp
  edges.cpp
  features.cpp
  forecast.cpp
  history.cpp
  lists.cpp
  loop.cpp
  loop_search.cpp
  loop_trials.cpp
  merge_plan.cpp
  period.cpp
  local_size.cpp
  models.cpp
  placement.cpp
  plan_cache.cpp
  rounds.cpp
  schedule.cpp
  variants.cpp)
target_include_directories(clcl_plan PUBLIC ..)
target_link_libraries(clcl_plan PUBLIC clcl_metadata PRIVATE nlohmann_json::nlohmann_json)
