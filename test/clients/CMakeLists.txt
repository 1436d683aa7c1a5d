# Debian's Python modules are visible to the system's interpreter only.
find_program(CLCL_CLIENT_PYTHON python3 HINTS /usr/bin REQUIRED)

# add_client_test(<name> <client> static|default <devices, as for clcl_add_device_test>...)
function(add_client_test name client schedule)
  clcl_add_device_test(clients-${name} ${ARGN}
    COMMAND "${CLCL_CLIENT_PYTHON}" -B "${CMAKE_CURRENT_SOURCE_DIR}/clients_test.py"
      $<TARGET_FILE:clcl-cli> ${schedule} Clients.test_${client})
endfunction()

foreach(client clinfo clblast pyopencl opencv newer_language_without_asking)
  add_client_test(${client} ${client} static POCL "basic basic")
  add_client_test(${client}-gpus ${client} default GPUS 2 AFTER clients-${client})
endforeach()
foreach(client clblast pyopencl opencv)
  add_client_test(${client}-gpu-and-cpu ${client} static POCL basic GPUS 1
    AFTER clients-${client}-gpus)
endforeach()
add_client_test(ffmpeg-gpus ffmpeg default GPUS 2)
