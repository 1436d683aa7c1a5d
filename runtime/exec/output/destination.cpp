#include "exec/output/destination.hpp"

#include "exec/system/error.hpp"
#include "exec/system/text.hpp"

#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace clcl::exec {
namespace {

/// An open file, with the lock that may have been taken on it.
struct OpenFile {
  explicit OpenFile(int opened) : descriptor(opened) {}
  OpenFile(const OpenFile &) = delete;
  OpenFile &operator=(const OpenFile &) = delete;
  ~OpenFile() {
    if (descriptor < 0) return;
    // Closing is not enough if another thread has forked.
    flock(descriptor, LOCK_UN);
    close(descriptor);
  }

  bool is_at(const std::filesystem::path &path) const {
    struct stat held = {};
    struct stat named = {};
    return fstat(descriptor, &held) == 0 && stat(path.c_str(), &named) == 0 &&
           held.st_dev == named.st_dev && held.st_ino == named.st_ino;
  }

  int descriptor;
};

/// Returns 0 or an `errno`. A reader that has left must not kill the program.
int write_without_signal(int descriptor, std::string_view text) {
  sigset_t pipe_signal;
  sigset_t before;
  sigemptyset(&pipe_signal);
  sigaddset(&pipe_signal, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &pipe_signal, &before);
  int error = 0;
  while (!text.empty() && error == 0) {
    pollfd writable{descriptor, POLLOUT, 0};
    if (const ssize_t count = ::write(descriptor, text.data(), text.size()); count >= 0)
      text.remove_prefix(count);
    else if (errno == EAGAIN)
      poll(&writable, 1, -1);
    else if (errno != EINTR)
      error = errno;
  }
  if (const timespec at_once{}; error == EPIPE) sigtimedwait(&pipe_signal, nullptr, &at_once);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return error;
}

} // namespace

Destination::Destination(std::filesystem::path path) : path_(std::move(path)), target_(path_) {
  constexpr int most_links = 40;
  std::error_code error;
  for (int links = 0; links < most_links; ++links) {
    // Opened anew, a redirected /dev/stdout would have an offset of its own, and the program's
    // output and this one would overwrite each other.
    if (equivalent(target_.parent_path(), "/proc/self/fd", error)) {
      descriptor_ = parse_number(target_.filename().native());
      return;
    }
    const std::filesystem::path next = read_symlink(target_, error);
    if (error) return;
    target_ = target_.parent_path() / next;
  }
}

void Destination::fail(std::string_view cause) const {
  throw Error(CL_OUT_OF_RESOURCES, fmt::format("cannot write {}: {}", path_.c_str(), cause));
}

bool Destination::is_stream() const {
  std::error_code ignored;
  return descriptor_ || is_other(target_, ignored);
}

bool Destination::same_file(const Destination &other) const {
  std::error_code ignored;
  return !is_stream() &&
         weakly_canonical(target_, ignored) == weakly_canonical(other.target_, ignored);
}

void Destination::check() const {
  if (descriptor_) {
    const int flags = fcntl(*descriptor_, F_GETFL);
    if (flags < 0 || (flags & O_ACCMODE) == O_RDONLY) fail("it is not open for writing");
    return;
  }
  if (std::error_code ignored; is_directory(target_, ignored)) fail(std::strerror(EISDIR));
  if (access(target_.c_str(), W_OK) != 0 && errno != ENOENT) fail(std::strerror(errno));
  if (!is_stream() && access((target_.parent_path() / ".").c_str(), W_OK | X_OK) != 0)
    fail(std::strerror(errno));
}

// The reader of a pipe may be late, or may have left after another process's document.
int Destination::open_stream() const {
  constexpr int attempts = 500;
  constexpr useconds_t pause = 10'000;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const int opened = open(target_.c_str(), O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (opened >= 0) return opened;
    if (errno != ENXIO && errno != EINTR) fail(std::strerror(errno));
    usleep(pause);
  }
  fail("nothing reads from it");
}

void Destination::write(std::string_view contents) const {
  if (!is_stream()) return write_file(target_, contents);
  const OpenFile opened(descriptor_ ? -1 : open_stream());
  if (const int error = write_without_signal(descriptor_.value_or(opened.descriptor), contents))
    fail(std::strerror(error));
}

void Destination::rewrite(const std::function<std::string(std::string_view)> &change) const {
  for (;;) {
    const OpenFile file(open(target_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666));
    if (file.descriptor < 0) fail(std::strerror(errno));
    // On a file system without locks, a race is better than no output.
    if (flock(file.descriptor, LOCK_EX) != 0 && errno == EINTR) continue;
    // Whoever held the lock before has put another file in this one's place.
    if (!file.is_at(target_)) continue;
    return write_file(target_, change(read_file(target_).value_or("")));
  }
}

} // namespace clcl::exec
