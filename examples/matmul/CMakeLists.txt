cmake_minimum_required(VERSION 3.21)
project(matmul LANGUAGES C)

if(NOT TARGET clcl::clcl)
  find_package(clcl REQUIRED)
endif()

add_executable(matmul matmul.c)
add_balanced_kernel(matmul SOURCES matmul.cl)
target_compile_definitions(matmul PRIVATE VERSION="${clcl_VERSION}")
