find_package(Python3 REQUIRED COMPONENTS Interpreter)

clcl_add_device_test(spread-programs POCL "basic basic basic basic"
  COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/differential_test.py"
    "${CMAKE_C_COMPILER}" "$<TARGET_FILE:clcl-rewrite>" "$<TARGET_FILE:clcl>"
    "${PROJECT_SOURCE_DIR}/runtime/include")
