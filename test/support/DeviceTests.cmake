find_library(CLCL_OCLGRIND_ICD oclgrind-rt-icd PATH_SUFFIXES oclgrind REQUIRED)
find_file(CLCL_POCL_ICD_FILE pocl.icd PATHS /etc/OpenCL/vendors /usr/local/etc/OpenCL/vendors
  REQUIRED)
set(CLCL_TEST_POCL_CACHE "${PROJECT_BINARY_DIR}/test/cache/pocl" CACHE PATH
  "Where PoCL keeps the tests' kernels; several builds may share it")

# clcl_add_device_test(<name> [POCL <devices>] [OCLGRIND] [GPUS <count>] [IN_PLACE]
#                      [ENVIRONMENT <variable>=<value>...] [AFTER <test>...] COMMAND <command>...)
#
# A test that sees only these devices, whatever else the machine has, and keeps its caches in the
# build tree. The GPUs are those of test/posing. Without IN_PLACE, each device has a memory of its
# own. Kernels have no variants unless it asks for them. It starts once the tests named by AFTER have had PoCL compile its kernels.
function(clcl_add_device_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "OCLGRIND;IN_PLACE" "POCL;GPUS" "ENVIRONMENT;AFTER;COMMAND")
  set(vendors "${CMAKE_CURRENT_BINARY_DIR}/${name}-vendors")
  file(REMOVE_RECURSE "${vendors}")
  if(arg_POCL)
    configure_file("${CLCL_POCL_ICD_FILE}" "${vendors}/0-pocl.icd" COPYONLY)
  else()
    set(arg_POCL basic)
  endif()
  if(arg_OCLGRIND)
    file(CONFIGURE OUTPUT "${vendors}/1-oclgrind.icd" CONTENT "@CLCL_OCLGRIND_ICD@\n" @ONLY)
  endif()
  if(arg_GPUS)
    file(GENERATE OUTPUT "${vendors}/2-posing.icd" CONTENT "$<TARGET_FILE:posing-driver>\n")
    list(APPEND arg_ENVIRONMENT POSING_GPUS=${arg_GPUS})
  endif()

  set(environment "POCL_DEVICES=${arg_POCL}" "OCL_ICD_VENDORS=${vendors}"
    "POCL_CACHE_DIR=${CLCL_TEST_POCL_CACHE}"
    "XDG_DATA_HOME=${PROJECT_BINARY_DIR}/test/data"
    "CLCL_CACHE_DIR=${PROJECT_BINARY_DIR}/test/cache/clcl" CLCL_SHARE=0
    CLCL_SPECIALIZE=never ${arg_ENVIRONMENT})
  if(arg_IN_PLACE)
    list(APPEND environment CLCL_IN_PLACE=1)
  else()
    list(APPEND environment CLCL_IN_PLACE=0)
  endif()
  set(unset OCL_ICD_FILENAMES CLCL_DEVICES CLCL_FUSE CLCL_MODEL CLCL_REPORT CLCL_REWRITER CLCL_SCHEDULE)
  foreach(setting IN LISTS arg_ENVIRONMENT)
    string(REGEX REPLACE "=.*" "" variable "${setting}")
    list(REMOVE_ITEM unset ${variable})
  endforeach()
  list(TRANSFORM unset APPEND "=unset:")

  add_test(NAME ${name} COMMAND ${arg_COMMAND})
  set_tests_properties(${name} PROPERTIES DEPENDS "${arg_AFTER}"
    ENVIRONMENT "${environment}" ENVIRONMENT_MODIFICATION "${unset}")
endfunction()
