target_sources(clcl_exec PRIVATE
  chrome_trace.cpp
  destination.cpp
  output.cpp
  page.cpp
  recorder.cpp
  refusals.cpp
  reporting.cpp
  serialization.cpp
  summary.cpp
  wording.cpp)

# The page's files become one string, with the style sheet and the scripts inlined.
foreach(file page.html page.css model.js chart.js page.js)
  string(MAKE_C_IDENTIFIER "${file}" variable)
  file(READ "page/${file}" ${variable})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "page/${file}")
endforeach()
string(CONFIGURE "${page_html}" page @ONLY)
file(CONFIGURE OUTPUT embedded/page_text.inc CONTENT "R\"page(@page@)page\"\n" @ONLY)
target_include_directories(clcl_exec PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/embedded")
