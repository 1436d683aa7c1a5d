# The cases and their plain back end know nothing of clcl.
add_library(clcl_replay STATIC replay/backend.cpp replay/case.cpp replay/plain_backend.cpp)
target_include_directories(clcl_replay PUBLIC .)
target_link_libraries(clcl_replay PRIVATE clcl_plain_opencl)

add_library(clcl_fixture STATIC fixture.cpp clcl_backend.cpp)
add_balanced_kernel(clcl_fixture SOURCES kernels.cl)
target_link_libraries(clcl_fixture PUBLIC clcl::clcl clcl_replay clcl_scratch GTest::gmock)
# These tests spend their time in the drivers, and GoogleMock is slow to optimise.
target_compile_options(clcl_fixture PUBLIC -O0)

add_executable(test-integration main.cpp buffer_test.cpp
  c_interface_test.cpp cases_test.cpp environment_test.cpp error_test.cpp program_test.cpp
  schedule_test.cpp)
target_link_libraries(test-integration PRIVATE clcl_fixture nlohmann_json::nlohmann_json)

# With the cases in lib/, a copy of bin/ and lib/ runs on another machine.
file(GLOB cases CONFIGURE_DEPENDS ../cases/*.cl)
set(case_folder "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/test-cases")
add_custom_command(OUTPUT cases.stamp
  COMMAND "${CMAKE_COMMAND}" -E rm -rf "${case_folder}"
  COMMAND "${CMAKE_COMMAND}" -E make_directory "${case_folder}"
  COMMAND "${CMAKE_COMMAND}" -E copy ${cases} "${case_folder}"
  COMMAND "${CMAKE_COMMAND}" -E touch cases.stamp
  DEPENDS ${cases} COMMENT "Copying the test cases" VERBATIM)
add_custom_target(test-cases DEPENDS cases.stamp)
add_dependencies(test-integration test-cases)

# PoCL compiles on one core, once for each device, so the first run goes in two halves.
foreach(shard 0 1)
  clcl_add_device_test(integration-${shard} POCL "basic basic basic" COMMAND test-integration)
  set_property(TEST integration-${shard} APPEND PROPERTY
    ENVIRONMENT GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=${shard})
endforeach()
clcl_add_device_test(integration-in-place POCL "basic basic" IN_PLACE COMMAND test-integration)
clcl_add_device_test(integration-oclgrind POCL basic OCLGRIND COMMAND test-integration)
clcl_add_device_test(integration-gpus POCL basic GPUS 4 ENVIRONMENT CLCL_DEVICES=gpu
  COMMAND test-integration --gtest_filter=Cases.*)
# By then PoCL has compiled their kernels.
set_tests_properties(integration-in-place integration-oclgrind integration-gpus PROPERTIES
  DEPENDS "integration-0;integration-1")

add_subdirectory(resources)
