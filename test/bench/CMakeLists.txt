add_executable(clcl-bench main.cpp by_hand.cpp compute.cpp)
target_link_libraries(clcl-bench PRIVATE clcl::clcl clcl_plain_opencl Threads::Threads)
