find_package(Python3 REQUIRED COMPONENTS Interpreter)

set(parts source)
if(CLCL_INSTALL AND CLCL_BUILD_EXAMPLES AND PROJECT_IS_TOP_LEVEL)
  list(APPEND parts adoption cmake manuals registration released usage)
  # Assertions would name the source files.
  if(CMAKE_BUILD_TYPE STREQUAL Release)
    list(APPEND parts archives)
  endif()
endif()
foreach(part IN LISTS parts)
  clcl_add_device_test(package-${part} POCL "basic basic" IN_PLACE
    COMMAND Python3::Interpreter "${CMAKE_CURRENT_SOURCE_DIR}/${part}_test.py"
      "${CMAKE_COMMAND}" "${PROJECT_BINARY_DIR}")
endforeach()
set_tests_properties(package-source PROPERTIES TIMEOUT 3600)
