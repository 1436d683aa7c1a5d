find_package(Python3 REQUIRED COMPONENTS Interpreter)

add_test(NAME layers COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/check.py"
  "${PROJECT_SOURCE_DIR}" "${PROJECT_BINARY_DIR}")
add_test(NAME layers-check COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/check_test.py")
