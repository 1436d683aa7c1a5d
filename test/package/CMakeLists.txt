find_package(Python3 REQUIRED COMPONENTS Interpreter)

clcl_add_device_test(package POCL "basic basic" IN_PLACE
  COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/package_test.py"
    "${CMAKE_COMMAND}" "${PROJECT_BINARY_DIR}")
