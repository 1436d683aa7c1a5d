find_package(nlohmann_json REQUIRED)

add_executable(clcl-bench
  by_hand.cpp
  compound.cpp
  compute.cpp
  efficiency.cpp
  elementwise.cpp
  launch.cpp
  main.cpp
  memory.cpp
  scramble.cpp
  stencil.cpp
  sweep.cpp
  triad.cpp
  workload.cpp)
target_link_libraries(clcl-bench PRIVATE clcl::clcl clcl_plain_opencl nlohmann_json::nlohmann_json
  Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(clcl-bench clcl-icd)
