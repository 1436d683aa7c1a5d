add_library(clcl_scratch STATIC scratch.cpp)
target_include_directories(clcl_scratch PUBLIC ..)

# Plain OpenCL, through the loader: the baseline of the differential tests and the benchmarks.
find_package(OpenCL REQUIRED)

add_library(clcl_plain_opencl STATIC drivers.cpp plain_opencl.cpp)
target_link_libraries(clcl_plain_opencl PUBLIC clcl_scratch OpenCL::OpenCL PRIVATE ${CMAKE_DL_LIBS})
