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
  struct Flag {
    std::string name, value;
  };
  std::map<std::string, Flag> flags; ///< Those given, by the variable that each stands for.
  std::vector<std::string> command;
};

/// Returns only if the program cannot start.
int run_program(const RunOptions &options);

/// Each takes the folder of `.icd` files; if it is empty, the one that loaders read.
int register_icd(const std::filesystem::path &vendors);
int unregister_icd(const std::filesystem::path &vendors);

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

std::filesystem::path find_icd();

} // namespace clcl::cli
