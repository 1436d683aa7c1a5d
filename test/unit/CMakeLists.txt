add_subdirectory(metadata)
add_subdirectory(plan)
