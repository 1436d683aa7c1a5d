# The preset `fuzz` builds these with libFuzzer. Otherwise they replay the corpus.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=fuzzer")
  execute_process(COMMAND "${CMAKE_CXX_COMPILER}" --print-runtime-dir
    OUTPUT_VARIABLE runtime_folder OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_library(CLCL_LIBFUZZER clang_rt.fuzzer_no_main-${CMAKE_SYSTEM_PROCESSOR}
    HINTS "${runtime_folder}" REQUIRED)
  add_library(clcl_fuzz_driver OBJECT libfuzzer.cpp mutate.cpp)
  target_link_libraries(clcl_fuzz_driver PUBLIC "${CLCL_LIBFUZZER}")
  # These are not what is tested, and would take most of the time.
  set_source_files_properties(footprints.cpp mutate.cpp PROPERTIES
    COMPILE_OPTIONS "-O1;-fno-sanitize=all")
  # Optimising instrumented code takes minutes, and these are only linked, or spend little time.
  foreach(library frontend exec train)
    target_compile_options(clcl_${library} PRIVATE -O0)
  endforeach()
  foreach(library analysis rewrite)
    target_compile_options(clcl_${library} PRIVATE -O0 -fno-sanitize=all)
  endforeach()
else()
  add_library(clcl_fuzz_driver OBJECT mutate.cpp replay.cpp)
  foreach(side runtime rewriter)
    clcl_add_device_test(fuzz-${side} POCL "basic pthread"
      COMMAND fuzz-${side} "${CMAKE_CURRENT_SOURCE_DIR}/corpus")
  endforeach()
endif()
target_compile_options(clcl_fuzz_driver PUBLIC -O0)
target_include_directories(clcl_fuzz_driver PUBLIC .. ../../tools)

add_executable(fuzz-runtime footprints.cpp runtime.cpp ../../runtime/icd/binary.cpp)
target_link_libraries(fuzz-runtime PRIVATE clcl_fuzz_driver clcl_scratch clcl_train)
add_executable(fuzz-rewriter rewriter.cpp)
target_link_libraries(fuzz-rewriter PRIVATE clcl_fuzz_driver clcl_rewrite_spread)
