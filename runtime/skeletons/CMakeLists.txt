target_sources(clcl PRIVATE
  call.cpp
  container.cpp
  elementwise.cpp
  function.cpp
  signature.cpp
  store.cpp)
