add_executable(test-analysis
  analysed.cpp hazard_test.cpp precision_test.cpp random_kernel.cpp soundness_test.cpp)
target_link_libraries(test-analysis PRIVATE clcl_rewrite GTest::gtest_main)
set_target_properties(test-analysis PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
add_test(NAME analysis COMMAND test-analysis)
