// Child processes and the folders they work in.
#pragma once

#include <chrono>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace clcl::exec {

/// A new folder that only this user can open. It is removed with its contents.
class TemporaryFolder {
public:
  TemporaryFolder();
  ~TemporaryFolder();
  TemporaryFolder(const TemporaryFolder &) = delete;
  TemporaryFolder &operator=(const TemporaryFolder &) = delete;

  const std::filesystem::path &path() const { return path_; }

private:
  std::filesystem::path path_;
};

/// The folder of the library or program that this code is linked into.
std::filesystem::path module_folder();

/// Runs a program without a shell, reading `input` and writing both output streams to `output`.
/// Returns its status as `waitpid` gives it, or 0 if the host program's own handling of `SIGCHLD`
/// took that away. Throws `std::system_error` if it cannot start, and with `std::errc::timed_out`
/// if it was killed for running longer than `limit`.
int run_process(const std::vector<std::string> &arguments, const std::filesystem::path &input,
                const std::filesystem::path &output,
                std::optional<std::chrono::milliseconds> limit = std::nullopt);

} // namespace clcl::exec
