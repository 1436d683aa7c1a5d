// Changes to the process's surroundings that end with a scope.
#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace clcl::test {

/// A new folder with a space in its name, which is removed with the object.
class ScratchFolder {
public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder &) = delete;
  ScratchFolder &operator=(const ScratchFolder &) = delete;
  ~ScratchFolder();

  const std::filesystem::path &path() const { return path_; }
  /// Creates or replaces a file, and the folders above it. Returns its path.
  std::filesystem::path write(const std::filesystem::path &name, std::string_view text) const;

private:
  std::filesystem::path path_;
};

/// One that goes with the process.
const std::filesystem::path &scratch_folder();

/// Sets an environment variable. clcl reads its settings for each new context.
class ScopedVariable {
public:
  ScopedVariable(std::string name, const std::string &value);
  ScopedVariable(const ScopedVariable &) = delete;
  ScopedVariable &operator=(const ScopedVariable &) = delete;
  ~ScopedVariable();

private:
  std::string name_;
  std::optional<std::string> earlier_;
};

/// The folder of this program and of `clcl`.
std::filesystem::path program_folder();

} // namespace clcl::test
