// Runs child processes one after another, each with the same standard input, and times them.
#pragma once

#include "exec/system/descriptor.hpp"
#include "exec/system/process.hpp"
#include "exec/system/threads.hpp"

#include <csignal>
#include <functional>

namespace clcl::compare {

/// Thrown when a signal, such as that of Ctrl-C, asks this process to end. No child is running.
struct Interrupted {
  int signal;
};

/// While it lives, the signals that would end the process, and `SIGCHLD`, arrive on a descriptor.
class HeldSignals {
public:
  HeldSignals();
  ~HeldSignals() { release(); }
  HeldSignals(const HeldSignals &) = delete;
  HeldSignals &operator=(const HeldSignals &) = delete;

  int descriptor() const { return *descriptor_; }
  /// Restores the signal mask that the process had before.
  void release() const { sigprocmask(SIG_SETMASK, &before_, nullptr); }

private:
  sigset_t before_;
  std::optional<exec::Descriptor> descriptor_;
};

struct Ending {
  int status = 0; ///< The exit status, or the negated number of the signal that killed the child.
  exec::Time time = 0;
  /// Whether processes that it started still had its standard output open when it ended.
  bool left_processes = false;
};

/// The process must have no other thread. A child reads nothing from a terminal. A file is rewound
/// for each, and any other input is read only as far as a child takes it, and kept for the next.
class Runner {
public:
  Runner();

  /// A folder that is removed with the runner, even if a signal ends the process.
  const std::filesystem::path &scratch() const { return scratch_.path(); }
  /// The files that hold the latest child's standard output and standard error.
  std::filesystem::path output() const { return scratch() / "output"; }
  std::filesystem::path errors() const { return scratch() / "errors"; }

  /// Calls `body` in a forked child, which exits with its result. Throws `Interrupted`.
  Ending run(const std::function<int()> &body);

private:
  class Feed;
  /// Returns the child's status as `waitpid` gives it.
  int wait_for(pid_t child, Feed &feed);
  /// Throws `Interrupted` if a signal has asked for that, after ending `child` if there is one.
  void heed_signals(std::optional<pid_t> child) const;

  std::optional<off_t> file_start_; ///< Set if standard input is a file.
  bool input_ended_;
  HeldSignals signals_;
  exec::TemporaryFolder scratch_;
  exec::Descriptor kept_input_;
};

} // namespace clcl::compare
