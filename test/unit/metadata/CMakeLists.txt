add_executable(test-metadata json_test.cpp region_test.cpp)
target_link_libraries(test-metadata PRIVATE clcl_metadata GTest::gtest_main)
target_compile_definitions(test-metadata PRIVATE
  STORED_FUSION="${PROJECT_SOURCE_DIR}/test/fuzz/corpus/fusion/pair.json")
add_test(NAME metadata COMMAND test-metadata)
