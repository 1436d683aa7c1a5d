add_executable(test-plan balance_test.cpp directory_test.cpp loop_test.cpp merge_plan_test.cpp
  mix_test.cpp models_test.cpp placement_test.cpp rounds_test.cpp schedule_test.cpp
  variants_test.cpp)
target_link_libraries(test-plan PRIVATE clcl_plan GTest::gtest_main)
add_test(NAME plan COMMAND test-plan)
