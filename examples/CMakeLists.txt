# The one to start with is a plain OpenCL program. Unlike clcl, it needs OpenCL's library.
find_package(OpenCL QUIET)
if(OpenCL_FOUND)
  add_subdirectory(mandelbrot)
endif()

add_subdirectory(lm-osem)
add_subdirectory(matmul)
add_subdirectory(nbody)
add_subdirectory(stencil)
