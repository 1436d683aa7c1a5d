# add_balanced_kernel(<target> SOURCES <file>...
#                     [DEFINES <name>[=<value>]...]
#                     [INCLUDE_DIRECTORIES <folder>...]
#                     [OPTIONS <clBuildProgram option>...]
#                     [FUSE <file>:<kernel> <file>:<kernel> ...])
#
# Rewrites each OpenCL C file at build time, embeds the result in <target> and links clcl. For
# foo.cl, the target and those that link it can include "foo.clcl.h", which declares
# `extern const ClclSource foo_cl`. The variable CLCL_REWRITER names another clcl-rewrite than the
# package's, such as the build machine's when cross-compiling. FUSE names kernels two by two; each
# pair is fused at build time and embedded with the later of its files.

cmake_policy(PUSH)
cmake_policy(VERSION 3.21)

# Sets `out` to the command, and the dependency, that stands for clcl-rewrite.
function(_clcl_find_rewriter out)
  if(NOT CLCL_REWRITER AND TARGET clcl::clcl-rewrite AND NOT CMAKE_CROSSCOMPILING)
    set(${out} "$<TARGET_FILE:clcl::clcl-rewrite>" PARENT_SCOPE)
    return()
  endif()
  find_program(CLCL_REWRITER clcl-rewrite NO_CMAKE_FIND_ROOT_PATH
    DOC "A clcl-rewrite that runs on the build machine")
  if(NOT CLCL_REWRITER)
    message(FATAL_ERROR "clcl: found no clcl-rewrite that runs on the build "
      "machine. Set CLCL_REWRITER to its path.")
  endif()
  set(${out} "${CLCL_REWRITER}" PARENT_SCOPE)
endfunction()

# Appends `prefix` and `item` as one argument to the list `flags`. A generator expression may stand
# for any number of items.
function(_clcl_append_flag prefix item)
  if(item MATCHES "\\$<")
    list(APPEND flags
      "$<$<NOT:$<STREQUAL:${item},>>:${prefix}$<JOIN:${item},$<SEMICOLON>${prefix}>>")
  else()
    list(APPEND flags "${prefix}${item}")
  endif()
  set(flags "${flags}" PARENT_SCOPE)
endfunction()

function(_clcl_identifier out source)
  cmake_path(GET source STEM LAST_ONLY stem)
  string(MAKE_C_IDENTIFIER "${stem}_cl" identifier)
  set(${out} ${identifier} PARENT_SCOPE)
endfunction()

# Sets `out` to the C identifier for `source`, having made sure that neither it nor the header's
# name is taken in `target`.
function(_clcl_claim_name out target source)
  _clcl_identifier(identifier "${source}")
  get_target_property(other ${target} _CLCL_SOURCE_${identifier})
  if(other STREQUAL source)
    message(FATAL_ERROR "add_balanced_kernel: ${source} was already added to ${target}.")
  elseif(other)
    message(FATAL_ERROR "add_balanced_kernel: two files would both be called ${identifier} in "
      "${target}. Rename one, or give it a target of its own:\n ${other}\n ${source}")
  endif()
  set_target_properties(${target} PROPERTIES _CLCL_SOURCE_${identifier} "${source}")
  set(${out} ${identifier} PARENT_SCOPE)
endfunction()

# Sets `source` and `kernel` from an item of FUSE.
function(_clcl_read_kernel_name item)
  if(NOT item MATCHES "^(.+):([^:/]+)$")
    message(FATAL_ERROR "add_balanced_kernel: FUSE takes FILE:KERNEL, not ${item}.")
  endif()
  set(kernel "${CMAKE_MATCH_2}" PARENT_SCOPE)
  set(path "${CMAKE_MATCH_1}")
  cmake_path(ABSOLUTE_PATH path NORMALIZE)
  set(source "${path}" PARENT_SCOPE)
endfunction()

# Takes from the list `pairs` those whose files are both in `target` by now. Sets `fusing` to the
# commands that write them beside `base`, `fused` to their outputs, `count` to their number, and
# `partners` to the identifiers of their files.
function(_clcl_take_pairs target folder base rewriter)
  foreach(variable waiting fusing fused partners)
    set(${variable} "")
  endforeach()
  set(count 0)
  while(pairs)
    list(POP_FRONT pairs first second)
    set(names "")
    set(files "")
    foreach(item "${first}" "${second}")
      _clcl_read_kernel_name("${item}")
      _clcl_identifier(identifier "${source}")
      get_target_property(added ${target} _CLCL_SOURCE_${identifier})
      if(added STREQUAL source)
        list(APPEND names "${folder}/${identifier}.split.cl:${kernel}")
        list(APPEND files ${identifier})
      endif()
    endforeach()
    list(LENGTH names found)
    if(found LESS 2)
      list(APPEND waiting "${first}" "${second}")
      continue()
    endif()
    math(EXPR count "${count} + 1")
    list(APPEND fusing
      COMMAND "${rewriter}" fuse --split-inputs ${names} -o "${base}.fused${count}.cl")
    list(APPEND fused "${base}.fused${count}.cl" "${base}.fused${count}.json")
    list(APPEND partners ${files})
  endwhile()
  set(pairs "${waiting}" PARENT_SCOPE)
  foreach(variable fusing fused count partners)
    set(${variable} "${${variable}}" PARENT_SCOPE)
  endforeach()
endfunction()

# Also embeds, and takes from the caller's list `pairs`, the pairs that `source` completes.
function(_clcl_embed target source folder rewriter flags)
  _clcl_claim_name(identifier ${target} "${source}")
  cmake_path(GET source STEM LAST_ONLY stem)
  cmake_path(GET source FILENAME file_name)
  set(templates "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")

  # The header depends on names alone, so editors and linters have it before the first build.
  string(MAKE_C_IDENTIFIER "clcl.${target}.${identifier}" symbol)
  string(TOUPPER "${symbol}_H" guard)
  configure_file("${templates}/kernel.h.in" "${folder}/include/${stem}.clcl.h" @ONLY)

  set(base "${folder}/${identifier}")
  if(CMAKE_C_COMPILER_LOADED)
    set(embedded "${base}.clcl.c")
  else()
    set(embedded "${base}.clcl.cpp")
  endif()
  _clcl_take_pairs(${target} "${folder}" "${base}" "${rewriter}")
  set(pairs "${pairs}" PARENT_SCOPE)
  list(REMOVE_ITEM partners ${identifier})
  list(TRANSFORM partners PREPEND "${folder}/" OUTPUT_VARIABLE partner_files)
  list(TRANSFORM partner_files APPEND .split.cl)
  add_custom_command(
    OUTPUT "${base}.split.cl" "${base}.split.json" "${embedded}" ${fused}
    COMMAND "${rewriter}" "${source}" -o "${base}.split.cl" -MD -MF "${base}.d" "${flags}"
    ${fusing}
    COMMAND "${CMAKE_COMMAND}" "-DBASE=${base}" "-DHEADER=include/${stem}.clcl.h" -DPAIRS=${count}
      "-DIDENTIFIER=${identifier}" "-DOUTPUT=${embedded}" -P "${templates}/EmbedKernel.cmake"
    DEPENDS "${source}" "${rewriter}" "${templates}/EmbedKernel.cmake" ${partner_files}
    DEPFILE "${base}.d"
    COMMENT "Rewriting ${file_name} for ${target}"
    COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(${target} PRIVATE "${embedded}")
  set_source_files_properties("${embedded}" TARGET_DIRECTORY ${target} PROPERTIES
    GENERATED ON SKIP_UNITY_BUILD_INCLUSION ON SKIP_PRECOMPILE_HEADERS ON)

  # A custom command serves only the targets of its own directory.
  get_target_property(target_directory ${target} BINARY_DIR)
  if(NOT target_directory STREQUAL CMAKE_CURRENT_BINARY_DIR)
    add_custom_target(${target}-${identifier} DEPENDS "${embedded}")
    add_dependencies(${target} ${target}-${identifier})
    foreach(partner IN LISTS partners)
      if(TARGET ${target}-${partner})
        add_dependencies(${target}-${identifier} ${target}-${partner})
      endif()
    endforeach()
  endif()
endfunction()

function(add_balanced_kernel target)
  set(keywords SOURCES DEFINES INCLUDE_DIRECTORIES OPTIONS FUSE)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "${keywords}")
  if(NOT TARGET ${target})
    message(FATAL_ERROR "add_balanced_kernel: ${target} is not a target. The first argument "
      "names an existing executable or library.")
  endif()
  # CMake takes a misspelt keyword for one more value of the keyword before it.
  set(unknown ${arg_UNPARSED_ARGUMENTS})
  foreach(item IN LISTS arg_SOURCES arg_INCLUDE_DIRECTORIES arg_OPTIONS arg_FUSE)
    if(item MATCHES "^[A-Z_]+$" AND NOT previous MATCHES "^-[DUI]$"
        AND NOT EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${item}")
      list(APPEND unknown ${item})
    endif()
    set(previous "${item}")
  endforeach()
  if(DEFINED unknown)
    list(GET unknown 0 unknown)
    list(JOIN keywords ", " keywords)
    message(FATAL_ERROR "add_balanced_kernel: unknown keyword ${unknown}. It takes ${keywords}.")
  endif()
  if(NOT DEFINED arg_SOURCES)
    message(FATAL_ERROR "add_balanced_kernel: no SOURCES given for ${target}.")
  endif()
  set(pairs "${arg_FUSE}")
  list(LENGTH pairs kernels)
  if(kernels MATCHES "[13579]$" OR "FUSE" IN_LIST arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "add_balanced_kernel: FUSE takes kernels in pairs, and has ${kernels}.")
  endif()

  set(flags "")
  foreach(define IN LISTS arg_DEFINES)
    string(REGEX REPLACE "^-D" "" define "${define}")
    _clcl_append_flag(-D "${define}")
  endforeach()
  foreach(directory IN LISTS arg_INCLUDE_DIRECTORIES)
    if(NOT directory MATCHES "^\\$<")
      cmake_path(ABSOLUTE_PATH directory NORMALIZE)
    endif()
    _clcl_append_flag(-I "${directory}")
  endforeach()
  list(APPEND flags ${arg_OPTIONS})

  _clcl_find_rewriter(rewriter)
  get_target_property(folder ${target} BINARY_DIR)
  string(APPEND folder "/${target}.clcl")
  foreach(source IN LISTS arg_SOURCES)
    cmake_path(ABSOLUTE_PATH source NORMALIZE)
    _clcl_embed(${target} "${source}" "${folder}" "${rewriter}" "${flags}")
  endforeach()
  if(pairs)
    list(POP_FRONT pairs first second)
    message(FATAL_ERROR "add_balanced_kernel: to FUSE ${first} and ${second}, both files must be "
      "among the SOURCES of ${target}, in this call or an earlier one.")
  endif()

  target_include_directories(${target} PUBLIC "$<BUILD_INTERFACE:${folder}/include>")
  # target_link_libraries() would force its keyword or its plain signature on the caller.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES clcl::clcl)
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES clcl::clcl)
endfunction()

cmake_policy(POP)
