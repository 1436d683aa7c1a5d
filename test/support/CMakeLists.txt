# Plain OpenCL, through the loader: the baseline of the differential tests and the benchmarks.
find_package(OpenCL REQUIRED)

add_library(clcl_plain_opencl STATIC drivers.cpp plain_opencl.cpp scratch.cpp)
target_include_directories(clcl_plain_opencl PUBLIC ..)
target_link_libraries(clcl_plain_opencl PUBLIC OpenCL::OpenCL)
