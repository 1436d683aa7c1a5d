find_path(CLCL_OPENCL_INCLUDE_DIR CL/cl_icd.h REQUIRED)

add_subdirectory(plan)
add_subdirectory(exec)
add_subdirectory(api)
add_subdirectory(skeletons)
add_subdirectory(spread)
add_subdirectory(icd)
