add_library(clcl_analysis STATIC
  addresses.cpp analysis.cpp appends.cpp assembly.cpp
  builder.cpp builtins.cpp counts.cpp effects.cpp explain.cpp flatten.cpp
  float_sums.cpp hazards.cpp images.cpp notation.cpp origins.cpp tidy.cpp translator.cpp translator_builtins.cpp
  translator_control.cpp translator_floats.cpp translator_images.cpp translator_loops.cpp)
target_link_libraries(clcl_analysis PUBLIC clcl_metadata PRIVATE clcl_llvm)
# Each of these files would otherwise parse the same LLVM headers again.
set_target_properties(clcl_analysis PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
