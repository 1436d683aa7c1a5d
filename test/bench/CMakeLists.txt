find_package(Boost CONFIG REQUIRED)
find_package(nlohmann_json REQUIRED)

add_subdirectory(modelled)

add_library(clcl_bench_loops STATIC)
add_spread_sources(clcl_bench_loops SOURCES spread_loops.c)
# The lint preset builds nothing, so the rewritten source is missing there.
set_target_properties(clcl_bench_loops PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)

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
  specialize.cpp
  spread.cpp
  stencil.cpp
  sweep.cpp
  triad.cpp
  workload.cpp)
target_link_libraries(clcl-bench PRIVATE clcl::clcl clcl_osem clcl_plain_opencl clcl_train
  nlohmann_json::nlohmann_json Threads::Threads ${CMAKE_DL_LIBS})
target_link_libraries(clcl-bench PRIVATE Boost::headers)
target_link_libraries(clcl-bench PRIVATE clcl_bench_loops)
add_dependencies(clcl-bench clcl-icd)
# It includes the runtime's headers, which need a later version of OpenCL's than the other files.
set_source_files_properties(jobs.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_source_files_properties(boost_compute.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
