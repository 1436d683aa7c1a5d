target_sources(clcl PRIVATE
  all_pairs.cpp
  call.cpp
  container.cpp
  elementwise.cpp
  function.cpp
  layout.cpp
  overlap.cpp
  reduction.cpp
  signature.cpp
  store.cpp
  tokens.cpp)
