// `clcl run` and `clcl profile`: set up the environment, then become the program, so that its exit
// status and its signals are the caller's to see.
#include "commands.hpp"
#include "exec/drivers/layout.hpp"
#include "exec/output/reporting.hpp"
#include "exec/system/process.hpp"
#include "exec/system/text.hpp"

#include <cstring>
#include <fmt/core.h>
#include <unistd.h>

namespace clcl::cli {
namespace {

void set(const std::string &name, const std::string &value) {
  setenv(name.c_str(), value.c_str(), 1);
}

/// Gives the real drivers to clcl, and only clcl to the program's loader. ocl-icd takes a library
/// in `OCL_ICD_VENDORS`; the Khronos and CUDA loaders find no folder there, and take the other.
void interpose() {
  const std::string icd = find_installed("libclcl-icd.so", CLCL_BIN_TO_LIB, "../lib");
  set("CLCL_DRIVERS", exec::join(exec::driver_libraries(), ":"));
  set("OCL_ICD_VENDORS", icd);
  set("OCL_ICD_FILENAMES", icd);
}

} // namespace

std::filesystem::path find_installed(const char *name, const char *installed, const char *built) {
  for (const char *folder : {installed, built}) {
    auto path = (exec::module_folder() / folder / name).lexically_normal();
    if (exists(path)) return path;
  }
  throw std::runtime_error(
      fmt::format("{} is missing from {}", name,
                  (exec::module_folder() / installed).lexically_normal().c_str()));
}

int run_program(const RunOptions &options) {
  unsetenv("CLCL_PROFILE");
  setenv("CLCL_SUMMARY", "1", 0);
  for (const auto &[name, value] : options.variables) set(name, value);

  // Mistakes show now, and not after the program has run for an hour.
  const exec::Settings settings = exec::read_settings();
  if (options.profile)
    set("CLCL_PROFILE", exec::describe_layout());
  else if (!settings.devices.empty() || exec::driver_libraries().empty())
    exec::select_devices(settings.devices);
  exec::prepare_outputs(settings);
  if (!settings.report.empty()) set("CLCL_REPORT", settings.report);
  if (!settings.trace.empty()) set("CLCL_TRACE", settings.trace);
  interpose();

  std::vector<char *> argv;
  argv.reserve(options.command.size() + 1);
  for (const std::string &word : options.command) argv.push_back(const_cast<char *>(word.c_str()));
  argv.push_back(nullptr);
  execvp(argv[0], argv.data());
  const int error = errno;
  fmt::print(stderr, "clcl: error: cannot run {}: {}\n", argv[0], std::strerror(error));
  return error == ENOENT ? 127 : 126;
}

} // namespace clcl::cli
