cmake_minimum_required(VERSION 3.21)
project(stencil LANGUAGES CXX)

if(NOT TARGET clcl::clcl)
  find_package(clcl REQUIRED)
endif()

add_executable(stencil stencil.cpp)
add_balanced_kernel(stencil SOURCES stencil.cl)
target_compile_definitions(stencil PRIVATE VERSION="${clcl_VERSION}")
