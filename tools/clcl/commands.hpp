// The subcommands of `clcl`. Each returns the exit status or throws.
#pragma once

#include "exec/system/settings.hpp"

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
  std::map<std::string, Flag> flags; ///< The flags given, by the variable that each stands for.
  std::vector<std::string> command;
};

/// Returns only if the program cannot start.
int run_program(const RunOptions &options);

/// Sets the flags' variables in this process, and returns the settings that follow. Throws on a bad
/// value, and warns of doubtful ones. It loads no driver.
exec::Settings apply_options(const RunOptions &options);

/// Replaces this process by `command`. If that cannot start, it says why and returns the exit
/// status that a shell would give.
int become(const std::vector<std::string> &command);

struct CompareOptions {
  std::size_t runs = 5;
  std::filesystem::path json;
};

int compare_program(const RunOptions &run, const CompareOptions &options);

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
