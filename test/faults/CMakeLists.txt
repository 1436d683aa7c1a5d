add_executable(test-faults front_end.cpp faulty_driver.cpp scenario.cpp soak_test.cpp
  surroundings_test.cpp sweep_test.cpp lifecycle_test.cpp members_test.cpp driver_calls_test.cpp
  loop_test.cpp repeat_test.cpp)
target_link_libraries(test-faults PRIVATE clcl::clcl clcl_plain_opencl GTest::gmock_main)
add_dependencies(test-faults clcl-icd posing-driver)

add_executable(test-cache cache_test.cpp claim_index_test.cpp connections_test.cpp
  favourite_test.cpp process_test.cpp)
target_link_libraries(test-cache PRIVATE clcl_exec clcl_scratch GTest::gmock_main)
add_dependencies(test-cache posing-driver)
add_test(NAME cache COMMAND test-cache --gtest_filter=-Favourite.*)
clcl_add_device_test(favourite-gpus GPUS 2 COMMAND test-cache --gtest_filter=Favourite.*)

foreach(target test-faults test-cache)
  target_compile_options(${target} PRIVATE -O0)
endforeach()

# PoCL's `pthread` driver leaves commands in flight, as that of a GPU does.
clcl_add_device_test(faults-driver POCL "pthread pthread"
  COMMAND test-faults --gtest_filter=Sweep.*-*Skeletons)
clcl_add_device_test(faults-skeletons POCL "pthread pthread pthread"
  COMMAND test-faults --gtest_filter=Sweep.*Skeletons)
clcl_add_device_test(faults-lifecycle POCL "basic basic basic"
  COMMAND test-faults --gtest_filter=Lifecycle.*)
clcl_add_device_test(faults-members POCL "basic basic" OCLGRIND
  COMMAND test-faults --gtest_filter=Members.*)
clcl_add_device_test(driver-calls GPUS 2 ENVIRONMENT CLCL_STAGING=1
  COMMAND test-faults --gtest_filter=DriverCalls.*)
clcl_add_device_test(loops-gpus GPUS 3
  ENVIRONMENT POSING_WHOLE_US=130 POSING_DELAY_US=100 POSING_UNITS=1
  COMMAND test-faults --gtest_filter=Loops.*:Halos.*)
clcl_add_device_test(repeats-gpus GPUS 2 ENVIRONMENT POSING_DELAY_US=100
  COMMAND test-faults --gtest_filter=Repeats.*:Slots.*)
clcl_add_device_test(neighbours GPUS 3 COMMAND test-faults --gtest_filter=Neighbours.*)
# A run takes longer on posing GPUs, so only a sample of the calls fail there.
set(sample FAULT_STRIDE=5 POSING_DELAY_US=300 POSING_WHOLE_US=300)
if(CMAKE_CXX_FLAGS MATCHES -fsanitize)
  list(APPEND sample FAULT_STRIDE=41)
endif()
clcl_add_device_test(faults-gpus GPUS 2 ENVIRONMENT ${sample}
  COMMAND test-faults --gtest_filter=Sweep.*-*InPlace:*Skeletons)
clcl_add_device_test(faults-gpus-and-cpu POCL basic GPUS 2 ENVIRONMENT ${sample} AFTER faults-gpus
  COMMAND test-faults --gtest_filter=Sweep.*InPlace:Sweep.*Skeletons)
clcl_add_device_test(faults-surroundings POCL "pthread pthread"
  COMMAND test-faults --gtest_filter=Surroundings.*:Process.*:*Exit.*)
# The freed blocks that each thread caches would count as heap in use.
set(uncached GLIBC_TUNABLES=glibc.malloc.tcache_count=0)
clcl_add_device_test(soak POCL "pthread pthread" ENVIRONMENT ${uncached}
  COMMAND test-faults --gtest_filter=Soak.*)
clcl_add_device_test(soak-gpus GPUS 3 ENVIRONMENT SOAK_COMMANDS=4000 CLCL_STAGING=1
  POSING_LAUNCH_US=200 COMMAND test-faults --gtest_filter=Soak.*)
clcl_add_device_test(soak-in-place POCL "basic basic" IN_PLACE ENVIRONMENT ${uncached}
  COMMAND test-faults --gtest_filter=Soak.*)
