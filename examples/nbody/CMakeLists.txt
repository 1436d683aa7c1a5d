cmake_minimum_required(VERSION 3.21)
project(nbody LANGUAGES CXX)

if(NOT TARGET clcl::clcl)
  find_package(clcl REQUIRED)
endif()

add_executable(nbody nbody.cpp)
add_balanced_kernel(nbody SOURCES nbody.cl)
target_compile_definitions(nbody PRIVATE VERSION="${clcl_VERSION}")
