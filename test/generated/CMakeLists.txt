add_executable(test-generated draft.cpp expressions.cpp kernel.cpp main.cpp sequence.cpp
  simulators.cpp trial.cpp)
target_link_libraries(test-generated PRIVATE clcl_fixture clcl_plain_opencl
  nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_compile_definitions(test-generated PRIVATE OCLGRIND_ICD="${CLCL_OCLGRIND_ICD}")
add_dependencies(test-generated clcl-icd clcl-rewrite)

clcl_add_device_test(generated-oclgrind POCL basic COMMAND test-generated --oclgrind 3 --first 108 --count 12)
# PoCL takes seconds to compile a sequence. It is the oracle here, and shares launches with Oclgrind.
clcl_add_device_test(generated-pocl POCL basic OCLGRIND COMMAND test-generated --first 103 --count 2)
clcl_add_device_test(generated-gpus GPUS 3 ENVIRONMENT "POSING_DRIVER=${CLCL_OCLGRIND_ICD}"
  POSING_WHOLE_US=500 COMMAND test-generated --first 200 --count 6)
