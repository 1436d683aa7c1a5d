find_package(Boost CONFIG REQUIRED)
find_package(nlohmann_json REQUIRED)

add_executable(clcl-bench
  boost_compute.cpp
  by_hand.cpp
  compound.cpp
  compute.cpp
  efficiency.cpp
  elementwise.cpp
  fusion.cpp
  job_dispatchers.cpp
  job_pool.cpp
  jobs.cpp
  launch.cpp
  main.cpp
  memory.cpp
  osem.cpp
  scramble.cpp
  skeletons.cpp
  stencil.cpp
  sweep.cpp
  triad.cpp
  workload.cpp)
target_link_libraries(clcl-bench PRIVATE clcl::clcl clcl_osem clcl_plain_opencl clcl_train
  nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(clcl-bench PRIVATE Boost::headers)
add_dependencies(clcl-bench clcl-icd)
# It includes the runtime's headers, which need a later version of OpenCL's than the other files.
set_source_files_properties(jobs.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(boost_compute.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
