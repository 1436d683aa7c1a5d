# add_spread_sources(<target> SOURCES <file>... [OPTIONS <clcl-rewrite option>...])
#
# Runs `clcl-rewrite spread` on each C file at build time, compiles the result in <target> in the
# file's place, and links clcl. The rewriter gets the target's definitions, include directories and
# C standard, and -fopenmp if it is among the target's options. Needs AddBalancedKernel.cmake.

cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

function(add_spread_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;OPTIONS")
  if(NOT TARGET ${target})
    message(FATAL_ERROR "add_spread_sources: ${target} is not a target. The first argument "
      "names an existing executable or library.")
  endif()
  if(DEFINED arg_UNPARSED_ARGUMENTS OR NOT DEFINED arg_SOURCES)
    message(FATAL_ERROR "add_spread_sources: expected SOURCES, and then perhaps OPTIONS.")
  endif()
  if(NOT CMAKE_C_COMPILER_LOADED)
    message(FATAL_ERROR "add_spread_sources: the project must enable the language C.")
  endif()

  set(flags "")
  _clcl_append_flag(-D "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
  _clcl_append_flag(-I "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
  _clcl_append_flag(-std=gnu "$<FILTER:$<TARGET_PROPERTY:${target},C_STANDARD>,INCLUDE,^(99|1.)$>")
  _clcl_append_flag(""
    "$<FILTER:$<TARGET_PROPERTY:${target},COMPILE_OPTIONS>,INCLUDE,^-(D.|U.|fopenmp$|f.*signed-char)>")
  list(APPEND flags ${arg_OPTIONS})

  _clcl_find_rewriter(rewriter)
  get_target_property(target_directory ${target} BINARY_DIR)
  get_target_property(listed ${target} SOURCES)
  foreach(source IN LISTS arg_SOURCES)
    list(REMOVE_ITEM listed "${source}")
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    list(REMOVE_ITEM listed "${source}")
    if(source MATCHES "/([A-Z_]+)$" AND NOT EXISTS "${source}")
      message(FATAL_ERROR "add_spread_sources: unknown keyword ${CMAKE_MATCH_1}. It takes "
        "SOURCES, OPTIONS.")
    endif()
    cmake_path(GET source STEM LAST_ONLY stem)
    cmake_path(GET source PARENT_PATH home)
    # Files of one name may come from several folders.
    string(MD5 digest "${source}")
    string(SUBSTRING ${digest} 0 8 digest)
    file(MAKE_DIRECTORY "${target_directory}/${target}.clcl")
    set(output "${target_directory}/${target}.clcl/${stem}.${digest}.spread.c")
    add_custom_command(OUTPUT "${output}"
      COMMAND "${rewriter}" spread "${source}" -o "${output}" -MF "${output}.d" "${flags}"
      DEPENDS "${source}" "${rewriter}"
      DEPFILE "${output}.d"
      COMMENT "Spreading the loops of ${stem} for ${target}"
      COMMAND_EXPAND_LISTS VERBATIM)
    list(APPEND listed "${output}")
    set_source_files_properties("${output}" TARGET_DIRECTORY ${target} PROPERTIES
      GENERATED ON SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "-iquote${home}")
    # A custom command serves only the targets of its own directory.
    if(NOT target_directory STREQUAL CMAKE_CURRENT_BINARY_DIR)
      add_custom_target(${target}-spread-${digest} DEPENDS "${output}")
      add_dependencies(${target} ${target}-spread-${digest})
    endif()
  endforeach()
  list(REMOVE_ITEM listed listed-NOTFOUND)
  set_property(TARGET ${target} PROPERTY SOURCES "${listed}")
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES clcl::clcl)
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES clcl::clcl)
endfunction()

cmake_policy(POP)
