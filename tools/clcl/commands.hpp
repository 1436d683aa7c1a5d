// The subcommands of `clcl`. Each returns the exit status or throws.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace clcl::cli {

int list_devices();

struct RunOptions {
  bool profile = false;
  std::map<std::string, std::string> variables; ///< What the flags set.
  std::vector<std::string> command;
};

/// Returns only if the program cannot start.
int run_program(const RunOptions &options);

} // namespace clcl::cli
