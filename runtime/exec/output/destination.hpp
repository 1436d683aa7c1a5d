// Where an output goes: a file that can be rewritten, or a stream that takes one document.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace clcl::exec {

/// Failures throw `Error`, naming the path and the cause.
class Destination {
public:
  /// Follows symbolic links, so that writing replaces their target and not the link.
  explicit Destination(std::filesystem::path path);

  const std::filesystem::path &path() const { return path_; }
  /// A pipe, a device, or one of the process's own descriptors, such as /dev/stdout.
  bool is_stream() const;
  bool same_file(const Destination &other) const;
  /// Throws if writing would fail. Changes nothing, and does not open a pipe, whose reader would
  /// take that for the end.
  void check() const;
  /// Replaces a file, or adds to a stream.
  void write(std::string_view contents) const;
  /// Replaces a file by `change(its contents)`. Processes that do so at once take turns.
  void rewrite(const std::function<std::string(std::string_view)> &change) const;

private:
  [[noreturn]] void fail(std::string_view cause) const;
  int open_stream() const;

  std::filesystem::path path_;
  std::filesystem::path target_;
  std::optional<int> descriptor_;
};

} // namespace clcl::exec
