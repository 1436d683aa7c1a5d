#include "exec/cache.hpp"

#include "exec/opencl.hpp"
#include "exec/text.hpp"
#include "metadata/digest.hpp"

#include <sys/stat.h>

namespace clcl::exec {
namespace {

/// The first line of an entry: the format's version, and a check of all that follows.
std::string heading(std::string_view contents) {
  return "clcl-cache 1 " + metadata::digest(contents) + '\n';
}

} // namespace

Cache::Cache(const std::filesystem::path &root, std::string_view kind)
    : folder_(root.empty() ? root : root / kind) {}

std::optional<std::string> Cache::load(std::string_view key) const {
  if (folder_.empty()) return std::nullopt;
  const std::string entry = read_file(folder_ / metadata::digest(key)).value_or("");
  std::string contents = entry.substr(entry.find('\n') + 1);
  if (!entry.starts_with(heading(contents))) return std::nullopt;
  return contents;
}

void Cache::store(std::string_view key, std::string_view contents) const {
  if (folder_.empty()) return;
  std::error_code ignored;
  create_directories(folder_.parent_path(), ignored);
  mkdir(folder_.c_str(), 0700);
  try {
    write_file(folder_ / metadata::digest(key), heading(contents).append(contents));
  } catch (const Error &) {
    // A full or read-only cache only costs time.
  }
}

} // namespace clcl::exec
