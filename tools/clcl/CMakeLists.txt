find_package(CLI11 REQUIRED)

add_executable(clcl-cli devices.cpp main.cpp)
target_link_libraries(clcl-cli PRIVATE clcl_exec CLI11::CLI11)
set_target_properties(clcl-cli PROPERTIES OUTPUT_NAME clcl)
