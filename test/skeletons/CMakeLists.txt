add_executable(test-skeletons container_test.cpp map_test.cpp mistake_test.cpp
  neighbour_test.cpp reduction_test.cpp)
target_include_directories(test-skeletons PRIVATE ..)
target_link_libraries(test-skeletons PRIVATE clcl_fixture GTest::gmock_main)
clcl_add_device_test(skeletons POCL "basic basic basic basic" COMMAND test-skeletons)
