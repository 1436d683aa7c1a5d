cmake_minimum_required(VERSION 3.21)
project(mandelbrot LANGUAGES C)

find_package(OpenCL REQUIRED)
if(NOT TARGET clcl::clcl)
  find_package(clcl REQUIRED)
endif()

add_executable(mandelbrot mandelbrot.c)
target_link_libraries(mandelbrot PRIVATE OpenCL::OpenCL)
target_compile_definitions(mandelbrot PRIVATE VERSION="${clcl_VERSION}")

# Rewrites the kernel, embeds it as mandelbrot_cl.text, and links clcl.
add_balanced_kernel(mandelbrot SOURCES mandelbrot.cl)
