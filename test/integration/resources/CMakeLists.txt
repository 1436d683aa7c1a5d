# How clcl uses memory, links and devices. Each suite needs devices of its own kind.
add_executable(test-resources auto_test.cpp driver_spy.cpp jobs_test.cpp large_data_test.cpp
  script.cpp staging_test.cpp)
target_link_libraries(test-resources PRIVATE clcl_fixture clcl_plain_opencl GTest::gtest_main)
add_dependencies(test-resources clcl-rewrite)

clcl_add_device_test(large-data POCL "basic basic basic"
  COMMAND test-resources --gtest_filter=LargeData.*)
# Only some drivers can pin an array of the program's.
clcl_add_device_test(staging POCL pthread
  COMMAND test-resources --gtest_filter=Staging.*WhereItIs*)
clcl_add_device_test(staging-gpus GPUS 2 AFTER large-data
  COMMAND test-resources --gtest_filter=Staging.*-*WhereItIs*)
clcl_add_device_test(auto POCL "basic basic" IN_PLACE COMMAND test-resources --gtest_filter=Auto.*)
clcl_add_device_test(auto-shared-cores POCL "pthread pthread" IN_PLACE
  COMMAND test-resources --gtest_filter=UselessDevice.*)
clcl_add_device_test(auto-oclgrind POCL basic OCLGRIND IN_PLACE
  COMMAND test-resources --gtest_filter=UselessDevice.*)
clcl_add_device_test(jobs-one-device POCL pthread COMMAND test-resources --gtest_filter=SideQueues.*)
clcl_add_device_test(jobs-one-gpu GPUS 1 ENVIRONMENT POSING_LAUNCH_US=2000
  COMMAND test-resources --gtest_filter=SideQueues.*)
clcl_add_device_test(jobs POCL "basic basic" COMMAND test-resources --gtest_filter=Jobs.*)
