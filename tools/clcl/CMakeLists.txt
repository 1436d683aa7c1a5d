find_package(CLI11 REQUIRED)

add_executable(clcl-cli devices.cpp main.cpp run.cpp)
target_link_libraries(clcl-cli PRIVATE clcl_exec CLI11::CLI11)
file(RELATIVE_PATH bin_to_lib "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}")
target_compile_definitions(clcl-cli PRIVATE CLCL_BIN_TO_LIB="${bin_to_lib}")
set_target_properties(clcl-cli PROPERTIES OUTPUT_NAME clcl)
add_dependencies(clcl-cli clcl-icd)
