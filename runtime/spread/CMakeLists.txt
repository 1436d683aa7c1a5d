target_sources(clcl PRIVATE
  chunks.cpp
  code.cpp
  interface.cpp
  loop.cpp
  mapping.cpp
  table.cpp)
