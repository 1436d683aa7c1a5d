find_package(CLI11 REQUIRED)

add_executable(clcl-cli compare.cpp devices.cpp help.cpp main.cpp register.cpp run.cpp train.cpp
  compare/environment.cpp compare/json.cpp compare/measure.cpp compare/results.cpp
  compare/runner.cpp compare/streams.cpp compare/text.cpp)
target_link_libraries(clcl-cli PRIVATE clcl_train CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(clcl-cli PRIVATE CLCL_BIN_TO_LIB="${bin_to_lib}"
  CLCL_BIN_TO_DATA="${bin_to_data}")
set_target_properties(clcl-cli PROPERTIES OUTPUT_NAME clcl)
add_dependencies(clcl-cli clcl-icd)
clcl_make_manuals(clcl-cli)
