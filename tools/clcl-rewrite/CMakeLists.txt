add_executable(clcl-rewrite command_line.cpp fuse_command.cpp guard.cpp help.cpp main.cpp
  outputs.cpp request.cpp split_command.cpp spread_command.cpp)
target_include_directories(clcl-rewrite PRIVATE ..)
target_link_libraries(clcl-rewrite PRIVATE clcl_rewrite clcl_rewrite_spread Threads::Threads)
clcl_make_manuals(clcl-rewrite)
