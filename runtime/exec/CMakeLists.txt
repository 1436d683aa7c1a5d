add_library(clcl_exec STATIC
  automatic.cpp
  bound_launch.cpp
  buffer_commands.cpp
  cache.cpp
  device.cpp
  discovery.cpp
  engine.cpp
  fence.cpp
  fused_kernel.cpp
  fusion.cpp
  host_memory.cpp
  image.cpp
  introspection.cpp
  job.cpp
  job_dispatch.cpp
  job_queue.cpp
  job_run.cpp
  joining.cpp
  kernel.cpp
  launch.cpp
  launch_check.cpp
  layout.cpp
  link.cpp
  machine.cpp
  merge.cpp
  models.cpp
  opencl.cpp
  pairing.cpp
  pinned.cpp
  probe.cpp
  process.cpp
  program.cpp
  recipe.cpp
  recorder.cpp
  reporting.cpp
  residency.cpp
  rewriter.cpp
  settings.cpp
  split_run.cpp
  staging.cpp
  storage.cpp
  text.cpp
  threads.cpp
  timing_store.cpp
  verification.cpp
  whole_run.cpp)
target_include_directories(clcl_exec SYSTEM PUBLIC "${OPENCL_INCLUDE_DIR}")
target_link_libraries(clcl_exec
  PUBLIC clcl_plan Threads::Threads
  PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
add_subdirectory(output)

file(READ ../model/default.json model)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../model/default.json)
file(CONFIGURE OUTPUT embedded/default_model.inc CONTENT "R\"model(@model@)model\"\n" @ONLY)
target_include_directories(clcl_exec PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/embedded")
