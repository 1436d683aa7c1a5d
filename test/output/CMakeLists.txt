add_library(clcl_sample_recording STATIC sample.cpp)
target_link_libraries(clcl_sample_recording PUBLIC clcl_exec)

add_executable(test-output file_test.cpp summary_test.cpp trace_test.cpp verdict_test.cpp
  "${PROJECT_SOURCE_DIR}/tools/clcl/compare/json.cpp"
  "${PROJECT_SOURCE_DIR}/tools/clcl/compare/results.cpp"
  "${PROJECT_SOURCE_DIR}/tools/clcl/compare/text.cpp")
target_include_directories(test-output PRIVATE "${PROJECT_SOURCE_DIR}/tools")
target_link_libraries(test-output PRIVATE clcl_sample_recording GTest::gmock GTest::gtest_main
  nlohmann_json::nlohmann_json)
add_test(NAME output COMMAND test-output)

add_executable(test-output-page write_page.cpp)
target_link_libraries(test-output-page PRIVATE clcl_sample_recording)
add_executable(test-output-client client.cpp)
target_link_libraries(test-output-client PRIVATE clcl_plain_opencl)
foreach(target clcl_sample_recording test-output test-output-page test-output-client)
  target_compile_options(${target} PRIVATE -O0)
endforeach()

# The system's Python is the one that has the system's Selenium.
find_program(CLCL_SYSTEM_PYTHON python3 HINTS /usr/bin REQUIRED)
add_test(NAME output-browser COMMAND "${CLCL_SYSTEM_PYTHON}"
  "${CMAKE_CURRENT_SOURCE_DIR}/browser_test.py" $<TARGET_FILE:test-output-page>)
clcl_add_device_test(output-cli POCL "basic basic" COMMAND "${CLCL_SYSTEM_PYTHON}"
  "${CMAKE_CURRENT_SOURCE_DIR}/cli_test.py" $<TARGET_FILE:clcl-cli>
  $<TARGET_FILE:test-output-client>)
clcl_add_device_test(output-compare POCL "basic basic" COMMAND "${CLCL_SYSTEM_PYTHON}"
  "${CMAKE_CURRENT_SOURCE_DIR}/compare_test.py" $<TARGET_FILE:clcl-cli>
  $<TARGET_FILE:test-output-client>)
