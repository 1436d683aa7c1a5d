get_target_property(llvm_tools clcl_llvm CLCL_TOOLS_DIR)
find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_file(lit NAMES lit.py lit HINTS "${llvm_tools}/../build/utils/lit" "${llvm_tools}"
  ENV PATH NO_CACHE REQUIRED)

add_test(NAME lit
  COMMAND Python3::Interpreter "${lit}" -sv "${CMAKE_CURRENT_SOURCE_DIR}"
    "--param=programs=$<TARGET_FILE_DIR:clcl-rewrite>" "--param=llvm_tools=${llvm_tools}"
    "--param=scratch=${CMAKE_CURRENT_BINARY_DIR}")
