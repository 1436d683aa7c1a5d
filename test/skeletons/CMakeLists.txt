add_executable(test-skeletons container_test.cpp map_test.cpp mistake_test.cpp
  neighbour_test.cpp reduction_test.cpp)
target_include_directories(test-skeletons PRIVATE ..)
target_link_libraries(test-skeletons PRIVATE clcl_fixture GTest::gmock_main)
clcl_add_device_test(skeletons POCL "basic basic basic basic" COMMAND test-skeletons)

set(page "${PROJECT_SOURCE_DIR}/docs/reference/skeletons.md")
add_custom_command(OUTPUT manual.cpp
  COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/extract-code" "${page}" manual.cpp
  DEPENDS extract-code "${page}" VERBATIM)
add_executable(test-skeletons-manual manual.cpp)
target_link_libraries(test-skeletons-manual PRIVATE clcl::clcl)
target_compile_options(test-skeletons-manual PRIVATE -O0)
# The lint preset builds nothing, so the source is missing there.
set_target_properties(test-skeletons-manual PROPERTIES EXPORT_COMPILE_COMMANDS OFF UNITY_BUILD OFF)
clcl_add_device_test(skeletons-manual POCL "basic basic" IN_PLACE COMMAND test-skeletons-manual)
