add_library(clcl-icd MODULE
  binary.cpp
  building.cpp
  context.cpp
  device_info.cpp
  entry.cpp
  event.cpp
  image.cpp
  kernel.cpp
  launch.cpp
  mapping.cpp
  memory.cpp
  platform.cpp
  program.cpp
  queue.cpp
  queue_entries.cpp
  refusals.cpp
  sampler.cpp
  svm.cpp
  svm_entries.cpp
  timeline.cpp
  transfers.cpp
  volume.cpp)
target_link_libraries(clcl-icd PRIVATE clcl_exec)
# A loader exports the same symbol, and may unload a driver whose threads are still alive.
target_link_options(clcl-icd PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map"
  "LINKER:-Bsymbolic" "LINKER:-z,nodelete")
# A sanitizer's functions come from the program.
if(NOT CMAKE_CXX_FLAGS MATCHES -fsanitize)
  target_link_options(clcl-icd PRIVATE "LINKER:--no-undefined")
endif()
