#include "clcl-rewrite/command_line.hpp"

int main(int argc, char **argv) { return clcl::rewrite_tool::run({argv + 1, argv + argc}); }
