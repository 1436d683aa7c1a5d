// `clcl run` and `clcl profile`: set up the environment, then become the program, so that its exit
// status and its signals are the caller's to see.
#include "commands.hpp"
#include "exec/drivers/layout.hpp"
#include "exec/drivers/selection.hpp"
#include "exec/jobs/models.hpp"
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
  const std::string icd = find_icd();
  set("CLCL_DRIVERS", exec::join(exec::driver_libraries(), ":"));
  set("OCL_ICD_VENDORS", icd);
  set("OCL_ICD_FILENAMES", icd);
}

/// Sets the flags' variables and reads them all. A bad value is blamed on whichever gave it.
exec::Settings apply_flags(const RunOptions &options) {
  setenv("CLCL_SUMMARY", "1", 0);
  if (!options.profile) setenv("CLCL_IDENTITY", "vendor", 0);
  for (const auto &[variable, flag] : options.flags) set(variable, flag.value);
  try {
    return exec::read_settings();
  } catch (const exec::Error &error) {
    const std::string message = error.what(), variable = message.substr(0, message.find(':'));
    if (!options.flags.contains(variable)) throw;
    throw std::runtime_error(options.flags.at(variable).name + message.substr(variable.size()));
  }
}

/// The program itself would look at these files only when it needs them.
void check_named_files(const exec::Settings &settings) {
  if (!settings.model.empty()) exec::load_models(settings);
  if (settings.rewriter.has_parent_path() && access(settings.rewriter.c_str(), X_OK) != 0)
    exec::warn(fmt::format("CLCL_REWRITER: cannot run {}: {}", settings.rewriter.c_str(),
                           std::strerror(errno)));
}

/// Starts the report and the trace afresh, unless they are those of an enclosing `clcl run`.
void start_outputs(exec::Settings settings, const RunOptions &options) {
  const bool nested = std::getenv("CLCL_DRIVERS") != nullptr;
  for (const auto &[variable, path] :
       {std::pair{"CLCL_REPORT", &settings.report}, {"CLCL_TRACE", &settings.trace}}) {
    if (!path->empty()) set(variable, *path);
    if (nested && !options.flags.contains(variable)) path->clear();
  }
  exec::prepare_outputs(settings);
}

} // namespace

std::filesystem::path find_icd() {
  return find_installed(exec::icd_file_name, CLCL_BIN_TO_LIB, "../lib");
}

std::filesystem::path find_installed(const char *name, const char *installed, const char *built) {
  for (const char *folder : {installed, built}) {
    auto path = (exec::module_folder() / folder / name).lexically_normal();
    if (exists(path)) return path;
  }
  throw std::runtime_error(
      fmt::format("{} is missing from {}", name,
                  (exec::module_folder() / installed).lexically_normal().c_str()));
}

exec::Settings apply_options(const RunOptions &options) {
  exec::Settings settings = apply_flags(options);
  if (const auto warnings = exec::variable_warnings(); !warnings.empty())
    set("CLCL_WARNED", exec::join(warnings, "\n"));
  check_named_files(settings);
  return settings;
}

int run_program(const RunOptions &options) {
  // Mistakes show now, and not after the program has run for an hour.
  const exec::Settings settings = apply_options(options);
  unsetenv("CLCL_PROFILE");
  if (options.profile)
    set("CLCL_PROFILE", exec::describe_layout());
  else if (!settings.devices.empty() || exec::driver_libraries().empty())
    exec::select_devices(settings.devices, true);
  start_outputs(settings, options);
  interpose();
  return become(options.command);
}

int become(const std::vector<std::string> &command) {
  std::vector<char *> argv;
  argv.reserve(command.size() + 1);
  for (const std::string &word : command) argv.push_back(const_cast<char *>(word.c_str()));
  argv.push_back(nullptr);
  execvp(argv[0], argv.data());
  const int error = errno;
  fmt::print(stderr, "clcl: error: cannot run {}: {}\n", argv[0], std::strerror(error));
  return error == ENOENT ? 127 : 126;
}

} // namespace clcl::cli
