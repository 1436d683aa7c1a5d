#pragma once

#include <string>
#include <vector>

namespace clcl::rewrite_tool {

/// Runs the command that the arguments name, reports any error, and returns the exit status.
int run(const std::vector<std::string> &arguments);

} // namespace clcl::rewrite_tool
