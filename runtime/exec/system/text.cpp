#include "exec/system/text.hpp"

#include "exec/system/error.hpp"

#include <charconv>
#include <cstdio>
#include <cstring>
#include <fmt/core.h>
#include <unistd.h>

namespace clcl::exec {

std::vector<std::string> split(std::string_view text, char separator) {
  constexpr std::string_view blank = " \t\r\n";
  std::vector<std::string> parts;
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(text.size(), part.size() + 1));
    if (const std::size_t first = part.find_first_not_of(blank); first != part.npos)
      parts.emplace_back(part.substr(first, part.find_last_not_of(blank) + 1 - first));
  }
  return parts;
}

std::string join(const std::vector<std::string> &parts, std::string_view separator) {
  std::string text;
  for (const std::string &part : parts) text.append(&part == parts.data() ? "" : separator) += part;
  return text;
}

std::optional<std::uint64_t> parse_number(std::string_view text) {
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::optional<std::string> read_file(const std::filesystem::path &path) {
  std::FILE *file = std::fopen(path.c_str(), "rbe");
  if (file == nullptr) return std::nullopt;
  std::string contents;
  char block[16384];
  while (const std::size_t size = std::fread(block, 1, sizeof block, file))
    contents.append(block, size);
  const bool failed = std::ferror(file) != 0;
  std::fclose(file);
  if (failed) return std::nullopt;
  return contents;
}

void write_file(const std::filesystem::path &path, std::string_view contents) {
  std::error_code ignored;
  const auto status = std::filesystem::symlink_status(path, ignored);
  const bool direct = exists(status) && !is_regular_file(status);
  const std::string target = direct ? path.string() : fmt::format("{}.{}~", path.c_str(), gettid());
  std::FILE *file = std::fopen(target.c_str(), "wbe");
  bool done = file != nullptr;
  if (done) {
    done = std::fwrite(contents.data(), 1, contents.size(), file) == contents.size();
    done = std::fclose(file) == 0 && done;
  }
  if (done && (direct || std::rename(target.c_str(), path.c_str()) == 0)) return;
  const std::string cause = std::strerror(errno);
  if (!direct) std::remove(target.c_str());
  throw Error(CL_OUT_OF_RESOURCES, fmt::format("cannot write {}: {}", path.c_str(), cause));
}

std::string environment(const char *name) {
  const char *value = secure_getenv(name);
  return value != nullptr ? value : "";
}

} // namespace clcl::exec
