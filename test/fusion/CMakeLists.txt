# With the cases in lib/, a copy of bin/ and lib/ runs on another machine.
file(GLOB cases CONFIGURE_DEPENDS cases/*.cl)
foreach(case IN LISTS cases)
  cmake_path(GET case FILENAME name)
  configure_file("${case}" "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/fusion-cases/${name}" COPYONLY)
endforeach()

add_executable(test-fusion kernels_test.cpp runtime_test.cpp)
target_link_libraries(test-fusion PRIVATE clcl_exec clcl_plain_opencl clcl_replay GTest::gmock_main)
target_compile_options(test-fusion PRIVATE -O0)
add_dependencies(test-fusion clcl-rewrite)
clcl_add_device_test(fusion POCL basic OCLGRIND COMMAND test-fusion)
