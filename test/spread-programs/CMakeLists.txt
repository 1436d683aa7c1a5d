find_package(Python3 REQUIRED COMPONENTS Interpreter)

set(differential Python3::Interpreter -B "${CMAKE_CURRENT_SOURCE_DIR}/differential_test.py"
  "${CMAKE_C_COMPILER}" "$<TARGET_FILE:clcl-rewrite>" "$<TARGET_FILE:clcl>"
  "${PROJECT_SOURCE_DIR}/runtime/include")
clcl_add_device_test(spread-programs POCL "basic basic basic basic" COMMAND ${differential} Language)
clcl_add_device_test(spread-programs-in-place POCL "basic basic basic" IN_PLACE
  COMMAND ${differential} Memory.test_stale)
# Oclgrind compiles a loop ten times as fast as PoCL does.
clcl_add_device_test(spread-programs-gpus GPUS 3 ENVIRONMENT "POSING_DRIVER=${CLCL_OCLGRIND_ICD}"
  COMMAND ${differential} Memory Generated)
