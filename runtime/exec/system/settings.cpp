#include "exec/system/settings.hpp"

#include "exec/system/spelling.hpp"
#include "exec/system/text.hpp"

#include <algorithm>
#include <cstring>
#include <fmt/core.h>
#include <mutex>
#include <unistd.h>

namespace clcl::exec {
namespace {

bool parse_switch(std::string_view text) {
  if (text == "1" || text == "on" || text == "true" || text == "yes") return true;
  if (text == "0" || text == "off" || text == "false" || text == "no") return false;
  throw std::invalid_argument(fmt::format("'{}' is neither 0 nor 1", text));
}

std::uint64_t parse_bytes(std::string_view text) {
  const std::size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
  const auto number = parse_number(text.substr(0, digits));
  std::string unit(text.substr(digits));
  for (char &letter : unit) letter = char(std::toupper(static_cast<unsigned char>(letter)));
  int shift = 0;
  for (const std::string prefix : {"", "K", "M", "G", "T"}) {
    if (number > 0U && *number <= UINT64_MAX >> shift &&
        (unit == prefix || unit == prefix + "B" || unit == prefix + "IB"))
      return *number << shift;
    shift += 10;
  }
  throw std::invalid_argument(
      fmt::format("'{}' is not a positive size such as 1048576, 512M or 2G", text));
}

cl_device_type parse_type(std::string_view text) {
  if (text == "cpu") return CL_DEVICE_TYPE_CPU;
  if (text == "gpu") return CL_DEVICE_TYPE_GPU;
  if (text == "accelerator") return CL_DEVICE_TYPE_ACCELERATOR;
  throw std::invalid_argument(fmt::format("'{}' is not cpu, gpu or accelerator", text));
}

Identity parse_identity(std::string_view text) {
  if (text == "vendor") return Identity::Vendor;
  if (text == "clcl") return Identity::Clcl;
  if (text == "primary") return Identity::Primary;
  throw std::invalid_argument(fmt::format("'{}' is not vendor, clcl or primary", text));
}

When parse_when(std::string_view text) {
  if (text == "auto") return When::Auto;
  if (text == "always") return When::Always;
  if (text == "never") return When::Never;
  throw std::invalid_argument(fmt::format("'{}' is not auto, always or never", text));
}

unsigned parse_queues(std::string_view text) {
  const auto number = parse_number(text);
  if (!number || *number > 256)
    throw std::invalid_argument(fmt::format("'{}' is not a number from 0 to 256", text));
  return *number;
}

/// For the variables that `clcl run` passes to the ICD, which are read before any settings.
void read_elsewhere(Settings &, const char *) {}

void check_layout(Settings &, const char *value) {
  if (std::string_view(value).find('\t') == std::string_view::npos)
    throw std::invalid_argument("only `clcl profile` sets it; CLCL_TRACE asks for a timeline");
}

struct Variable {
  std::string_view name;
  void (*apply)(Settings &, const char *value);
};

// Paths are made absolute because the program may change its working directory.
constexpr Variable variables[] = {
    {"CLCL_CACHE_DIR", [](Settings &s, const char *v) { s.cache = std::filesystem::absolute(v); }},
    {"CLCL_CACHE_SIZE", [](Settings &s, const char *v) { s.cache_size = parse_bytes(v); }},
    {"CLCL_DEVICES", [](Settings &s, const char *v) { s.devices = v; }},
    {"CLCL_DEVICE_MEMORY", [](Settings &s, const char *v) { s.device_memory = parse_bytes(v); }},
    {"CLCL_DEVICE_TYPE", [](Settings &s, const char *v) { s.device_type = parse_type(v); }},
    {"CLCL_DRIVERS", read_elsewhere},
    {"CLCL_FUSE", [](Settings &s, const char *v) { s.fuse = parse_when(v); }},
    {"CLCL_IDENTITY", [](Settings &s, const char *v) { s.identity = parse_identity(v); }},
    {"CLCL_IN_PLACE", [](Settings &s, const char *v) { s.in_place = parse_switch(v); }},
    {"CLCL_MODEL", [](Settings &s, const char *v) { s.model = std::filesystem::absolute(v); }},
    {"CLCL_PINNED_MEMORY",
     [](Settings &s, const char *v) {
       s.pinned_memory = parse_number(v) == 0U ? 0 : parse_bytes(v);
     }},
    {"CLCL_PROFILE", check_layout},
    {"CLCL_QUEUES", [](Settings &s, const char *v) { s.queues = parse_queues(v); }},
    {"CLCL_REPORT", [](Settings &s, const char *v) { s.report = std::filesystem::absolute(v); }},
    {"CLCL_REWRITER", [](Settings &s, const char *v) { s.rewriter = v; }},
    {"CLCL_SCHEDULE", [](Settings &s, const char *v) { s.schedule = plan::parse_schedule(v); }},
    {"CLCL_SHARE", [](Settings &s, const char *v) { s.share = parse_switch(v); }},
    {"CLCL_SPECIALIZE", [](Settings &s, const char *v) { s.specialize = parse_when(v); }},
    {"CLCL_STAGING", [](Settings &s, const char *v) { s.staging = parse_switch(v); }},
    {"CLCL_SUMMARY", [](Settings &s, const char *v) { s.summary = parse_switch(v); }},
    {"CLCL_TRACE", [](Settings &s, const char *v) { s.trace = std::filesystem::absolute(v); }},
    {"CLCL_VERIFY", [](Settings &s, const char *v) { s.verify = parse_switch(v); }},
    {"CLCL_WARNED", read_elsewhere},
};

/// Whether `path` is a folder, or nothing but folders stand in the way of making one.
bool may_be_folder(std::filesystem::path path) {
  std::error_code ignored;
  while (path.has_relative_path() && !exists(path, ignored)) path = path.parent_path();
  return path.empty() || is_directory(path, ignored);
}

} // namespace

std::vector<std::string> variable_warnings() {
  std::vector<std::string> names;
  for (const Variable &variable : variables) names.emplace_back(variable.name);
  std::vector<std::string> warnings;
  for (char **entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    std::string_view name = *entry;
    name = name.substr(0, name.find('='));
    if (name.starts_with("CLCL_") && std::ranges::find(names, name) == names.end())
      warnings.push_back(
          fmt::format("{} is set, but clcl has no such variable{}", name, suggestion(name, names)));
  }
  if (const char *cache = secure_getenv("CLCL_CACHE_DIR"); cache && !may_be_folder(cache))
    warnings.push_back(fmt::format("CLCL_CACHE_DIR: {} is not a folder; nothing is cached", cache));
  return warnings;
}

std::filesystem::path user_folder(const char *variable, const char *in_home) {
  if (const char *xdg = secure_getenv(variable); xdg != nullptr && *xdg == '/')
    return std::filesystem::path(xdg) / "clcl";
  if (const char *home = secure_getenv("HOME"); home != nullptr && *home == '/')
    return std::filesystem::path(home) / in_home / "clcl";
  return {};
}

Settings read_settings() {
  static std::once_flag warned;
  std::call_once(warned, [] {
    const char *given = std::getenv("CLCL_WARNED");
    for (const std::string &warning : variable_warnings())
      if (given == nullptr || std::strstr(given, warning.c_str()) == nullptr) warn(warning);
  });
  Settings settings;
  settings.cache = user_folder("XDG_CACHE_HOME", ".cache");
  for (const Variable &variable : variables) {
    const char *value = secure_getenv(variable.name.data());
    if (value == nullptr || *value == '\0') continue;
    try {
      variable.apply(settings, value);
    } catch (const std::invalid_argument &error) {
      throw Error(CL_INVALID_VALUE, fmt::format("{}: {}", variable.name, error.what()));
    }
  }
  return settings;
}

} // namespace clcl::exec
