add_executable(test-spread-runtime data_test.cpp loops.cpp schedule_test.cpp)
target_link_libraries(test-spread-runtime PRIVATE clcl::clcl GTest::gmock_main
  nlohmann_json::nlohmann_json Threads::Threads)
target_compile_options(test-spread-runtime PRIVATE -O0)
clcl_add_device_test(spread-runtime POCL "basic basic basic basic" COMMAND test-spread-runtime)
clcl_add_device_test(spread-runtime-in-place POCL "basic basic basic basic" IN_PLACE
  COMMAND test-spread-runtime --gtest_filter=-*Moves*)
# By then PoCL has compiled the kernels.
set_tests_properties(spread-runtime-in-place PROPERTIES DEPENDS spread-runtime)
