add_library(clcl_rewrite_spread STATIC accesses.cpp captures.cpp clauses.cpp expressions.cpp
  fetches.cpp host.cpp kernel.cpp loop.cpp math.cpp pointers.cpp spread.cpp statements.cpp text.cpp
  types.cpp unit.cpp)
target_link_libraries(clcl_rewrite_spread PUBLIC clcl_rewrite)
# Nearly all of the time to compile each file goes into the same headers of Clang's.
set_target_properties(clcl_rewrite_spread PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_options(clcl_rewrite_spread PRIVATE -O0)
target_compile_definitions(clcl_rewrite_spread PRIVATE
  "CLCL_CLANG_RESOURCES=\"${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}\"")
