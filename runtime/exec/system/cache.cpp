#include "exec/system/cache.hpp"

#include "exec/drivers/opencl.hpp"
#include "exec/system/text.hpp"
#include "metadata/digest.hpp"

#include <sys/stat.h>

namespace clcl::exec {
namespace {

constexpr std::string_view cache_format = "clcl-cache 1";

std::string heading(std::string_view format, std::string_view contents) {
  return std::string(format) + ' ' + metadata::digest(contents) + '\n';
}

} // namespace

std::string seal(std::string_view format, std::string_view contents) {
  return heading(format, contents).append(contents);
}

std::optional<std::string_view> unseal(std::string_view format, std::string_view sealed) {
  const std::string_view contents = sealed.substr(sealed.find('\n') + 1);
  if (!sealed.starts_with(heading(format, contents))) return std::nullopt;
  return contents;
}

Cache::Cache(const std::filesystem::path &root, std::string_view kind)
    : folder_(root.empty() ? root : root / kind) {}

std::optional<std::string> Cache::load(std::string_view key) const {
  if (folder_.empty()) return std::nullopt;
  const std::string entry = read_file(folder_ / metadata::digest(key)).value_or("");
  return std::optional<std::string>(unseal(cache_format, entry));
}

void Cache::store(std::string_view key, std::string_view contents) const {
  if (folder_.empty()) return;
  std::error_code ignored;
  create_directories(folder_.parent_path(), ignored);
  mkdir(folder_.c_str(), 0700);
  try {
    write_file(folder_ / metadata::digest(key), seal(cache_format, contents));
  } catch (const Error &) {
    // A full or read-only cache only costs time.
  }
}

} // namespace clcl::exec
