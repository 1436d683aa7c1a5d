# Plain OpenCL programs that run under `clcl run`. They link nothing of clcl.
add_executable(test-compound main.cpp fixture.cpp client.cpp address_test.cpp auto_test.cpp
  cases_test.cpp command_test.cpp device_test.cpp event_test.cpp feature_test.cpp fusion_test.cpp
  image_test.cpp program_test.cpp sequence_test.cpp split_source_test.cpp variant_test.cpp)
target_link_libraries(test-compound PRIVATE clcl_plain_opencl clcl_replay GTest::gmock
  nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
target_compile_options(test-compound PRIVATE -O0)
target_compile_definitions(test-compound PRIVATE
  RELEASED_BINARIES="${CMAKE_CURRENT_SOURCE_DIR}/released"
  RELEASED_FILES="${PROJECT_SOURCE_DIR}/test/released")
if(NOT CMAKE_UNITY_BUILD)
  target_precompile_headers(test-compound PRIVATE fixture.hpp)
endif()
add_dependencies(test-compound test-cases clcl-cli clcl-rewrite posing-driver)

# add_compound_test(<name> <schedule> <filter> <devices, as for clcl_add_device_test>...)
function(add_compound_test name schedule filter)
  clcl_add_device_test(compound-${name} ${ARGN} COMMAND clcl-cli run --quiet --schedule ${schedule}
    -- $<TARGET_FILE:test-compound> --gtest_filter=${filter})
  set_tests_properties(compound-${name} PROPERTIES TIMEOUT 600)
endfunction()

add_compound_test(api static "-*Cases.*:*Sequences.*:SubGroups.*:Spirv.*:Features.*:*Variants.*"
  POCL "basic basic")
add_compound_test(variants static "Variants.*" POCL "basic basic")
add_compound_test(cases static "Cases.*" POCL "basic basic")
# By then PoCL has compiled the cases for the plain device.
set_tests_properties(compound-cases PROPERTIES DEPENDS "integration-0;integration-1")
add_compound_test(sequences-static static "Sequences.*" POCL "basic basic")
# The first tests have PoCL compile the kernels for the later ones.
foreach(schedule static dynamic auto)
  add_compound_test(sequences-${schedule}-in-place ${schedule} "Sequences.*"
    POCL "basic basic" IN_PLACE)
  list(APPEND later compound-sequences-${schedule}-in-place)
endforeach()
foreach(schedule dynamic auto)
  add_compound_test(sequences-${schedule} ${schedule} "Sequences.*" POCL "basic basic")
  list(APPEND later compound-sequences-${schedule})
endforeach()
# One buffer fits the cap and two do not.
add_compound_test(sequences-capped static "Sequences.*" POCL "basic basic")
set_property(TEST compound-sequences-capped APPEND PROPERTY ENVIRONMENT CLCL_DEVICE_MEMORY=17K)
list(APPEND later compound-sequences-capped)
add_compound_test(sequences-jobs-in-place auto "JobSequences.*" POCL "pthread basic" IN_PLACE)
add_compound_test(sequences-fused auto "FusedSequences.*" POCL "basic basic")
list(APPEND later compound-sequences-fused)
add_compound_test(platforms static "Profile.*" POCL "basic basic" OCLGRIND)
set_tests_properties(${later} compound-platforms PROPERTIES
  DEPENDS "compound-api;compound-sequences-static")

# On posing GPUs, commands stay in flight. PoCL is there as the reference, and in some as a member.
set(gpus_only POCL basic GPUS 3 ENVIRONMENT CLCL_DEVICES=gpu)
set(compiled AFTER compound-api compound-sequences-static compound-sequences-fused)
add_compound_test(gpus static "Sequences.*:FusedSequences.*:Addresses.*:Device.*:Events.*:Exit.*"
  ${gpus_only} ${compiled})
add_compound_test(gpus-features static "Svm.*:SubGroups.*:Spirv.*:Features.*" POCL basic GPUS 2 IN_PLACE
  ENVIRONMENT POSING_FEATURES=1 ${compiled})
add_compound_test(gpus-guided guided "Sequences.*" POCL basic GPUS 2
  ENVIRONMENT CLCL_DEVICES=gpu SEQUENCE_SEEDS=8 ${compiled})
add_compound_test(gpus-capped static "Sequences.*" ${gpus_only} SEQUENCE_SEEDS=8 POSING_SEED=2
  CLCL_DEVICE_MEMORY=17K ${compiled})
add_compound_test(gpus-variants auto "GpuVariants.*" ${gpus_only})
add_compound_test(gpus-auto auto "Posing*" ${gpus_only} POSING_SEED=3 ${compiled} compound-cases)
add_compound_test(gpus-and-cpu static "Cases.*:Sequences.*" POCL basic GPUS 2
  IN_PLACE ENVIRONMENT POSING_SEED=4 CLCL_STAGING=1 ${compiled} compound-cases)
add_compound_test(gpu-and-cpu-auto auto "Sequences.*" POCL basic GPUS 1
  IN_PLACE ENVIRONMENT POSING_WHOLE_US=300 CLCL_STAGING=1 ${compiled})

find_path(CLCL_PIGLIT_FOLDER cl-api-create-buffer PATH_SUFFIXES piglit/bin
  PATHS "/usr/lib/${CMAKE_LIBRARY_ARCHITECTURE}" /usr/lib64 /usr/lib)
if(CLCL_PIGLIT_FOLDER)
  clcl_add_device_test(compound-piglit POCL "basic basic" COMMAND
    "${CMAKE_CURRENT_SOURCE_DIR}/run-piglit" $<TARGET_FILE:clcl-cli> "${CLCL_PIGLIT_FOLDER}")
else()
  message(STATUS "piglit was not found, so its tests of the compound device are left out")
endif()
