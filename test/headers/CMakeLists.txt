# The public headers, as a strict user compiles them. Each C++ header starts by including the one
# before it, so use.cpp shows that all three stand alone.
set(headers "${PROJECT_SOURCE_DIR}/runtime/include")
set(flags -fsyntax-only -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror "-I${headers}"
  -idirafter "${CLCL_OPENCL_INCLUDE_DIR}")
set(c_headers "${headers}/clcl/clcl.h" "${headers}/clcl/spread.h")

find_program(CLCL_TEST_GCC gcc)
find_program(CLCL_TEST_CLANG NAMES clang-16 clang)
foreach(name gcc clang)
  string(TOUPPER "CLCL_TEST_${name}" compiler)
  if(${compiler})
    add_test(NAME headers-c-${name} COMMAND "${${compiler}}" ${flags} -std=c99 -x c ${c_headers})
    add_test(NAME headers-cxx-${name} COMMAND "${${compiler}}" ${flags} -std=c++20 -x c++
      ${c_headers} "${CMAKE_CURRENT_SOURCE_DIR}/use.cpp")
  endif()
endforeach()
