# Debian's Python modules are visible to the system's interpreter only.
find_program(CLCL_CLIENT_PYTHON python3 HINTS /usr/bin REQUIRED)

foreach(client clinfo clblast pyopencl opencv newer_language_without_asking)
  clcl_add_device_test(clients-${client} POCL "basic basic"
    COMMAND "${CLCL_CLIENT_PYTHON}" "${CMAKE_CURRENT_SOURCE_DIR}/clients_test.py"
      $<TARGET_FILE:clcl-cli> Clients.test_${client})
endforeach()
