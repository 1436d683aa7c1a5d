add_library(clcl_exec STATIC
  devices/device.cpp
  devices/driver_memory.cpp
  devices/image.cpp
  devices/lane.cpp
  devices/link.cpp
  devices/machine.cpp
  devices/members.cpp
  devices/staging.cpp
  devices/tenancy.cpp
  drivers/connections.cpp
  drivers/contexts.cpp
  drivers/discovery.cpp
  drivers/favourite.cpp
  drivers/introspection.cpp
  drivers/layout.cpp
  drivers/selection.cpp
  drivers/remote_guard.cpp
  drivers/spirv.cpp
  engine.cpp
  jobs/fused_kernel.cpp
  jobs/fusion.cpp
  jobs/job.cpp
  jobs/job_queue.cpp
  jobs/launch_operation.cpp
  jobs/models.cpp
  launch/automatic.cpp
  launch/bound_launch.cpp
  launch/facts.cpp
  launch/launch_check.cpp
  launch/launcher.cpp
  launch/loops.cpp
  launch/probe.cpp
  launch/routine.cpp
  launch/sampler.cpp
  launch/split_run.cpp
  launch/tables.cpp
  launch/verification.cpp
  launch/whole_run.cpp
  memory/anchors.cpp
  memory/appending.cpp
  memory/exchange.cpp
  memory/merge.cpp
  memory/residency.cpp
  memory/storage.cpp
  memory/storage_transfers.cpp
  order/claim_index.cpp
  order/order.cpp
  order/running.cpp
  programs/includes.cpp
  programs/kernel.cpp
  programs/program.cpp
  programs/recipe.cpp
  programs/rewriter.cpp
  programs/speeds.cpp
  programs/split_source.cpp
  programs/timing_store.cpp
  programs/variants.cpp
  system/block_pool.cpp
  system/cache.cpp
  system/error.cpp
  system/host_memory.cpp
  system/lifecycle.cpp
  system/process.cpp
  system/settings.cpp
  system/spelling.cpp
  system/text.cpp
  system/threads.cpp
  tasks/task.cpp
  transfers/device_transfers.cpp
  transfers/host_transfers.cpp
  transfers/routing.cpp
  transfers/svm.cpp)
target_include_directories(clcl_exec SYSTEM PUBLIC "${CLCL_OPENCL_INCLUDE_DIR}")
target_link_libraries(clcl_exec
  PUBLIC clcl_plan Threads::Threads
  PRIVATE nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
add_subdirectory(output)

file(READ ../model/default.json model)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ../model/default.json)
file(CONFIGURE OUTPUT embedded/default_model.inc CONTENT "R\"model(@model@)model\"\n" @ONLY)
target_include_directories(clcl_exec PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/embedded")
