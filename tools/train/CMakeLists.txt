add_library(clcl_train STATIC
  affinity.cpp campaign.cpp fit.cpp fusion.cpp held_out_set.cpp measurements.cpp progress.cpp
  training_set.cpp workbench.cpp workloads.cpp)
target_include_directories(clcl_train PUBLIC ..)
target_link_libraries(clcl_train PUBLIC clcl_exec PRIVATE nlohmann_json::nlohmann_json)
# Each of these files would otherwise parse the runtime's headers again.
set_target_properties(clcl_train PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

file(GENERATE OUTPUT "${build_prefix}/share/clcl/fit.py" INPUT fit.py)
