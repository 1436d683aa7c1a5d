add_library(clcl SHARED buffer.cpp c_interface.cpp context.cpp imports.cpp kernel.cpp platform.cpp
  program.cpp)
add_library(clcl::clcl ALIAS clcl)
target_include_directories(clcl PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/../include>")
target_include_directories(clcl SYSTEM PUBLIC "$<BUILD_INTERFACE:${CLCL_OPENCL_INCLUDE_DIR}>")
target_link_libraries(clcl PRIVATE clcl_exec ${CMAKE_DL_LIBS})
# clcl_platform() loads it.
add_dependencies(clcl clcl-icd)
# Its threads outlive a dlclose, so its code has to as well.
target_link_options(clcl PRIVATE
  "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map" "LINKER:-z,nodelete")
set_target_properties(clcl PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)
