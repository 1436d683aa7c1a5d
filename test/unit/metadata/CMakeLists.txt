add_executable(test-metadata json_test.cpp region_test.cpp)
target_link_libraries(test-metadata PRIVATE clcl_metadata GTest::gtest_main)
add_test(NAME metadata COMMAND test-metadata)
