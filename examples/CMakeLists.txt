add_subdirectory(matmul)
add_subdirectory(nbody)
add_subdirectory(stencil)
