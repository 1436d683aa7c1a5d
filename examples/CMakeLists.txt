add_subdirectory(lm-osem)
add_subdirectory(matmul)
add_subdirectory(nbody)
add_subdirectory(stencil)
