# Man pages and shell completion. They are made by running the programs, which a build for another
# machine cannot do.
if(CLCL_INSTALL AND NOT CMAKE_CROSSCOMPILING)
  find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
  set(manuals_folder "${build_prefix}/manuals")
endif()

# Has each build of the program `target` write them into `manuals_folder`.
function(clcl_make_manuals target)
  if(NOT DEFINED manuals_folder)
    return()
  endif()
  set(script "${PROJECT_SOURCE_DIR}/tools/manuals.py")
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS "${script}")
  add_custom_command(TARGET ${target} POST_BUILD VERBATIM
    COMMAND Python3::Interpreter "${script}" "$<TARGET_FILE:${target}>" "${manuals_folder}")
endfunction()
