#include "clcl/compare/environment.hpp"

#include "exec/drivers/discovery.hpp"
#include "exec/system/text.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <unistd.h>

namespace clcl::compare {
namespace {

/// The variables that move a compiler's cache, and the folder that each gets. `XDG_CACHE_HOME` is
/// not among them, since programs keep data there that they would have to fetch again.
constexpr std::pair<const char *, const char *> cache_variables[] = {
    {"CLCL_CACHE_DIR", "clcl"},        {"POCL_CACHE_DIR", "pocl"}, {"CUDA_CACHE_PATH", "nvidia"},
    {"MESA_SHADER_CACHE_DIR", "mesa"}, {"NEO_CACHE_DIR", "intel"}, {"AMD_COMGR_CACHE_DIR", "amd"}};

} // namespace

Environment current_environment() {
  Environment all;
  for (char **entry = environ; entry != nullptr && *entry != nullptr; ++entry)
    if (const std::string_view text = *entry; text.find('=') != text.npos)
      all.emplace(text.substr(0, text.find('=')), text.substr(text.find('=') + 1));
  return all;
}

void enter(const Environment &environment) {
  clearenv();
  for (const auto &[name, value] : environment) setenv(name.c_str(), value.c_str(), 1);
}

void hide_clcl(const std::filesystem::path &vendors) {
  const bool enclosed = std::getenv("CLCL_DRIVERS") != nullptr;
  if (!enclosed && !exec::loaders_find_clcl()) return;
  const std::vector<std::string> drivers = exec::driver_libraries();
  // The libraries that the user has named stay named, since that sets their order.
  std::vector<std::string> named = exec::split(current_environment()["OCL_ICD_FILENAMES"], ':');
  std::erase_if(named,
                [&](const auto &library) { return std::ranges::count(drivers, library) == 0; });
  create_directories(vendors);
  for (std::size_t i = 0; i < drivers.size(); ++i)
    exec::write_file(vendors / fmt::format("{:03}.icd", i), drivers[i] + '\n');
  setenv("OCL_ICD_VENDORS", vendors.c_str(), 1);
  named.empty() ? unsetenv("OCL_ICD_FILENAMES")
                : setenv("OCL_ICD_FILENAMES", exec::join(named, ":").c_str(), 1);
  if (!enclosed) return;
  for (const char *variable :
       {"CLCL_DRIVERS", "CLCL_PROFILE", "CLCL_REPORT", "CLCL_SUMMARY", "CLCL_TRACE"})
    unsetenv(variable);
}

Environment with_caches(Environment environment, const std::filesystem::path &folder) {
  for (const auto &[variable, name] : cache_variables) {
    // Intel's driver caches nothing in a folder that does not exist.
    create_directories(folder / name);
    environment[variable] = folder / name;
  }
  return environment;
}

std::uint64_t cached_bytes(const std::filesystem::path &folder) {
  std::uint64_t total = 0;
  std::error_code error, no_file;
  for (std::filesystem::recursive_directory_iterator entry(folder, error);
       !error && entry != end(entry); entry.increment(error))
    if (const std::uint64_t size = entry->file_size(no_file); !no_file) total += size;
  return total;
}

bool clcl_has_cached(const std::filesystem::path &folder) {
  std::error_code error;
  return !is_empty(folder / "clcl", error) && !error;
}

} // namespace clcl::compare
