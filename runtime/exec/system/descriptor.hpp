// Open files and folders.
#pragma once

#include "exec/system/error.hpp"

#include <atomic>
#include <fcntl.h>
#include <filesystem>
#include <fmt/core.h>
#include <optional>
#include <sys/stat.h>
#include <unistd.h>

namespace clcl::exec {

class Descriptor {
public:
  explicit Descriptor(int number) : number_(number) {}
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }
  Descriptor(const Descriptor &) = delete;
  Descriptor &operator=(const Descriptor &) = delete;

  operator int() const { return number_; }

private:
  int number_;
};

/// A folder that only this user can open, held open so that it cannot be exchanged after it has
/// been checked.
class PrivateFolder {
public:
  /// `advice` ends the warning, which is given once, about a folder that is not private.
  explicit PrivateFolder(const std::filesystem::path &path,
                         const char *advice = "CLCL_CACHE_DIR can name another")
      : folder_(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
    struct stat facts {};
    // Another thread may have made the folder since it was found missing.
    const bool there = (folder_ >= 0 || errno != ENOENT) && stat(path.c_str(), &facts) == 0 &&
                       S_ISDIR(facts.st_mode);
    usable_ = fstat(folder_, &facts) == 0 && facts.st_uid == geteuid() &&
              ((facts.st_mode & 077) == 0 || fchmod(folder_, facts.st_mode & 0700) == 0);
    if (static std::atomic<bool> warned = false; there && !usable_ && !warned.exchange(true))
      warn(fmt::format("the folder {} is not private to this user, so it is not used; {}",
                       path.c_str(), advice));
  }

  explicit operator bool() const { return usable_; }
  operator int() const { return folder_; }

  /// Opens a file in the folder. It never follows a link, and never waits for a pipe.
  int open(const std::string &name, int flags) const {
    return openat(folder_, name.c_str(), flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600);
  }
  /// The status of a file in the folder, or nothing unless it is a plain file.
  std::optional<struct stat> look_at(const std::string &name) const {
    struct stat facts {};
    if (fstatat(folder_, name.c_str(), &facts, AT_SYMLINK_NOFOLLOW) != 0 || !S_ISREG(facts.st_mode))
      return std::nullopt;
    return facts;
  }
  void remove(const std::string &name) const { unlinkat(folder_, name.c_str(), 0); }

private:
  Descriptor folder_;
  bool usable_ = false;
};

} // namespace clcl::exec
