// `clcl register` and `clcl unregister`. The file has one name whichever installation writes it,
// so that a machine has one compound device.
#include "commands.hpp"
#include "exec/drivers/discovery.hpp"
#include "exec/system/settings.hpp"
#include "exec/system/text.hpp"

#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

namespace clcl::cli {
namespace {

std::filesystem::path registration_file(const std::filesystem::path &vendors) {
  exec::read_settings(); // For its complaints.
  return (vendors.empty() ? exec::vendors_folder() : vendors) / "clcl.icd";
}

[[noreturn]] void fail_to_change(const std::string &cause) {
  throw std::runtime_error(geteuid() == 0 ? cause : cause + "; this may need sudo");
}

/// Loaders skip a library that they cannot read, and say nothing.
void warn_if_private(const std::filesystem::path &library) {
  using std::filesystem::perms;
  for (auto path = library; path.has_relative_path(); path = path.parent_path()) {
    const perms needed = path == library ? perms::others_read : perms::others_exec;
    if ((status(path).permissions() & needed) == perms::none)
      return exec::warn(fmt::format("other users will not see clcl: {} is private", path.c_str()));
  }
}

void warn_of_other_registrations(const std::filesystem::path &own) {
  for (const auto &entry : std::filesystem::directory_iterator(own.parent_path()))
    if (entry.path() != own && entry.path().extension() == ".icd" &&
        exec::read_file(entry).value_or("").find(exec::icd_file_name) != std::string::npos)
      exec::warn(fmt::format("{} names clcl too; remove it, or programs may see two clcl platforms",
                             entry.path().c_str()));
}

} // namespace

int register_icd(const std::filesystem::path &vendors) {
  const std::filesystem::path file = registration_file(vendors), library = find_icd();
  umask(022);
  std::error_code error;
  if (create_directories(file.parent_path(), error); error)
    fail_to_change(fmt::format("cannot make {}: {}", file.parent_path().c_str(), error.message()));
  try {
    exec::write_file(file, library.string() + '\n');
  } catch (const exec::Error &failure) {
    fail_to_change(failure.what());
  }
  fmt::print("Registered {} in {}\n", library.c_str(), file.c_str());
  warn_if_private(library);
  warn_of_other_registrations(file);
  return 0;
}

int unregister_icd(const std::filesystem::path &vendors) {
  const std::filesystem::path file = registration_file(vendors);
  std::error_code error;
  const bool removed = remove(file, error);
  if (error) fail_to_change(fmt::format("cannot remove {}: {}", file.c_str(), error.message()));
  fmt::print("{} {}\n", removed ? "Removed" : "Nothing to do: there is no", file.c_str());
  return 0;
}

} // namespace clcl::cli
