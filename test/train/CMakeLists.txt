add_executable(test-train train_test.cpp)
target_link_libraries(test-train PRIVATE clcl_train GTest::gmock GTest::gtest_main)
target_compile_options(test-train PRIVATE -O0)
add_dependencies(test-train clcl-rewrite)
clcl_add_device_test(train POCL basic OCLGRIND COMMAND test-train)

# The system's Python is the one that has the system's scikit-learn.
find_program(CLCL_SYSTEM_PYTHON python3 HINTS /usr/bin REQUIRED)
clcl_add_device_test(train-cli POCL "basic basic" IN_PLACE COMMAND "${CLCL_SYSTEM_PYTHON}"
  "${CMAKE_CURRENT_SOURCE_DIR}/cli_test.py" $<TARGET_FILE:clcl-cli>)
