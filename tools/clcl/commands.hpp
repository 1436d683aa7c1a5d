// The subcommands of `clcl`. Each returns the exit status or throws.
#pragma once

#include <filesystem>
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

struct TrainOptions {
  std::string devices, programs, measure_only, from, output, python;
  std::size_t pairs = 160;
  double seconds = 300;
  /// For a child process that only compiles: its number, and how many there are.
  std::pair<std::size_t, std::size_t> compile_part;
};

int train_models(const TrainOptions &options);

/// A file of clcl's own, in one of two folders relative to this program: that of an installation,
/// and that of a build tree.
std::filesystem::path find_installed(const char *name, const char *installed, const char *built);

} // namespace clcl::cli
