find_package(OpenCL REQUIRED)

add_library(posing-driver MODULE memory.cpp objects.cpp platform.cpp program.cpp queue.cpp
  scheduler.cpp)
target_link_libraries(posing-driver PRIVATE ${CMAKE_DL_LIBS})
target_include_directories(posing-driver SYSTEM PRIVATE ${OpenCL_INCLUDE_DIRS})
target_compile_options(posing-driver PRIVATE -O1)
# A loader may unload a driver, whose thread lives on.
target_link_options(posing-driver PRIVATE "LINKER:-Bsymbolic" "LINKER:-z,nodelete")

add_executable(test-posing posing_test.cpp)
target_link_libraries(test-posing PRIVATE clcl_plain_opencl GTest::gmock_main)
target_compile_options(test-posing PRIVATE -O0)
add_dependencies(test-posing posing-driver)
clcl_add_device_test(posing GPUS 2 COMMAND test-posing)
clcl_add_device_test(posing-oclgrind GPUS 2 ENVIRONMENT "POSING_DRIVER=${CLCL_OCLGRIND_ICD}"
  COMMAND test-posing)
