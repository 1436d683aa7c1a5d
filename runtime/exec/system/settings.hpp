// The `CLCL_*` environment variables.
#pragma once

#include "exec/system/error.hpp"
#include "plan/schedule.hpp"

#include <filesystem>
#include <string>
#include <vector>

namespace clcl::exec {

enum class When : std::uint8_t { Auto, Always, Never };

/// Whom the compound device passes for.
enum class Identity : std::uint8_t {
  Clcl,    ///< Itself, with what holds on every member.
  Vendor,  ///< The primary, under clcl's names for the platform and the device.
  Primary, ///< The primary, names included.
};

struct Settings {
  std::string devices;
  plan::Schedule schedule;
  When fuse = When::Auto;
  When specialize = When::Auto;
  /// How many further lanes a device may have, for jobs and queues. Unless set, only GPUs have any.
  std::optional<unsigned> queues;
  /// Whether devices that can do so work on the host's copy of a buffer. Unless set, they do under
  /// the `auto` schedule.
  std::optional<bool> in_place;
  /// Whether transfers go through pinned buffers. Unless set, those of discrete GPUs do.
  std::optional<bool> staging;
  /// The most host memory that the process pins. Unless set, a quarter of the machine's.
  std::optional<std::uint64_t> pinned_memory;
  /// The most that clcl allocates on each device.
  std::optional<std::uint64_t> device_memory;
  std::filesystem::path report;
  std::filesystem::path trace;
  /// Whether `auto` keeps out of the way of the user's other processes.
  bool share = true;
  bool summary = false;
  bool verify = false;
  Identity identity = Identity::Clcl;
  /// What the compound device says it is.
  std::optional<cl_device_type> device_type;
  /// The folder of clcl's cache. Empty if the user has none.
  std::filesystem::path cache;
  std::uint64_t cache_size = 1 << 30;
  std::filesystem::path rewriter;
  std::filesystem::path model;
};

/// clcl's folder in the one that an XDG variable names, or else in `in_home` of the home folder.
/// Empty if the user has neither.
std::filesystem::path user_folder(const char *variable, const char *in_home);

/// The mistakes in the environment that clcl can work with, such as a variable it does not know.
std::vector<std::string> variable_warnings();

/// Reads the environment as it is now, unless the program is set-user-ID. Throws `Error` on a bad
/// value. Prints the warnings once, except those in `CLCL_WARNED`, which `clcl run` has printed.
Settings read_settings();

} // namespace clcl::exec
