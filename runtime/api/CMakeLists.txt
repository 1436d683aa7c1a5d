add_library(clcl SHARED buffer.cpp c_interface.cpp context.cpp kernel.cpp program.cpp)
add_library(clcl::clcl ALIAS clcl)
target_include_directories(clcl PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/../include>")
target_include_directories(clcl SYSTEM PUBLIC "$<BUILD_INTERFACE:${CLCL_OPENCL_INCLUDE_DIR}>")
target_link_libraries(clcl PRIVATE clcl_exec)
# Its threads outlive a dlclose, so its code has to as well.
target_link_options(clcl PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" "LINKER:-z,nodelete")
set_target_properties(clcl PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
