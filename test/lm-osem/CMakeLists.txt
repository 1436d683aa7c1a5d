# The example's algorithms, for its tests and its benchmark.
set(example "${PROJECT_SOURCE_DIR}/examples/lm-osem")
add_library(clcl_osem STATIC "${example}/reference.cpp" "${example}/scan.cpp")
target_include_directories(clcl_osem PUBLIC "${PROJECT_SOURCE_DIR}/examples")

add_executable(test-siddon siddon_test.cpp)
target_link_libraries(test-siddon PRIVATE clcl_osem clcl_plain_opencl GTest::gtest_main)
target_compile_options(test-siddon PRIVATE -O0)
clcl_add_device_test(lm-osem-siddon POCL basic COMMAND test-siddon)

if(CLCL_BUILD_EXAMPLES)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  clcl_add_device_test(lm-osem POCL "basic basic basic"
    COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/program_test.py"
      "$<TARGET_FILE:lm-osem>")
endif()
