cmake_minimum_required(VERSION 3.21)
project(lm-osem LANGUAGES CXX)

if(NOT TARGET clcl::clcl)
  find_package(clcl REQUIRED)
endif()

add_executable(lm-osem main.cpp options.cpp output.cpp reference.cpp scan.cpp)
target_link_libraries(lm-osem PRIVATE clcl::clcl)
target_compile_definitions(lm-osem PRIVATE VERSION="${clcl_VERSION}")
