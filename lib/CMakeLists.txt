add_subdirectory(metadata)
