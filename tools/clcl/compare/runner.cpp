#include "clcl/compare/runner.hpp"

#include <array>
#include <poll.h>
#include <sys/file.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

namespace clcl::compare {
namespace {

/// How long a child gets to end after a signal, and the processes that it leaves behind to finish.
constexpr exec::Time grace_time = 2'000'000'000;

template <class Result> Result checked(Result result, const char *what) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), what);
  return result;
}

/// Makes a new file, so that what an earlier child left running does not write into it.
int create_anew(const std::filesystem::path &path) {
  unlink(path.c_str());
  return checked(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600),
                 "cannot make a temporary file");
}

/// Returns whether `done()` became true within the grace time.
template <class Done> bool within_grace(Done done) {
  for (const exec::Time start = exec::now(); !done(); usleep(2000))
    if (exec::now() - start > grace_time) return false;
  return true;
}

/// Where standard input stands, if it is a file. Closed standard streams become /dev/null, since
/// the next files to be opened would take their places.
std::optional<off_t> position_of_input() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (fcntl(stream, F_GETFD) < 0) checked(open("/dev/null", O_RDWR), "cannot open /dev/null");
  struct stat facts {};
  if (fstat(STDIN_FILENO, &facts) != 0 || !S_ISREG(facts.st_mode)) return std::nullopt;
  return lseek(STDIN_FILENO, 0, SEEK_CUR);
}

} // namespace

HeldSignals::HeldSignals() {
  // If it were ignored, the children's statuses would be lost.
  std::signal(SIGCHLD, SIG_DFL);
  sigset_t held;
  sigemptyset(&held);
  for (const int signal : {SIGCHLD, SIGHUP, SIGINT, SIGPIPE, SIGQUIT, SIGTERM})
    if (struct sigaction action = {};
        sigaction(signal, nullptr, &action) == 0 && action.sa_handler != SIG_IGN)
      sigaddset(&held, signal);
  descriptor_.emplace(
      checked(signalfd(-1, &held, SFD_CLOEXEC | SFD_NONBLOCK), "cannot watch for signals"));
  sigprocmask(SIG_BLOCK, &held, &before_);
}

/// The pipe that takes one child the input that is kept, and then more of this process's own.
class Runner::Feed {
public:
  explicit Feed(Runner &runner) : runner_(runner) {
    std::array<int, 2> ends{};
    checked(pipe2(ends.data(), O_CLOEXEC), "cannot make a pipe");
    reading_.emplace(ends[0]);
    writing_.emplace(ends[1]);
    fcntl(*writing_, F_SETFL, O_NONBLOCK);
  }

  int reading_end() const { return *reading_; }

  /// What has to be ready for the next `step`. It closes the pipe once all input has gone in.
  pollfd awaited() {
    if (runner_.input_ended_ && !has_more_kept()) writing_.reset();
    if (!writing_) return {-1, 0, 0};
    return has_more_kept() ? pollfd{*writing_, POLLOUT, 0} : pollfd{STDIN_FILENO, POLLIN, 0};
  }

  void step() {
    std::array<char, 65536> block;
    const int kept = runner_.kept_input_;
    if (has_more_kept()) {
      const ssize_t size =
          checked(pread(kept, block.data(), block.size(), sent_), "cannot read the kept input");
      sent_ += std::max<ssize_t>(write(*writing_, block.data(), size), 0);
      return;
    }
    const ssize_t size = read(STDIN_FILENO, block.data(), block.size());
    runner_.input_ended_ = size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR);
    for (ssize_t done = 0; done < size;)
      done += checked(write(kept, block.data() + done, size - done), "cannot keep standard input");
  }

private:
  bool has_more_kept() const { return sent_ < lseek(runner_.kept_input_, 0, SEEK_CUR); }

  Runner &runner_;
  std::optional<exec::Descriptor> reading_, writing_;
  off_t sent_ = 0;
};

Runner::Runner()
    : file_start_(position_of_input()), input_ended_(file_start_ || isatty(STDIN_FILENO) != 0),
      kept_input_(create_anew(scratch() / "input")) {}

void Runner::heed_signals(std::optional<pid_t> child) const {
  signalfd_siginfo info{};
  while (read(signals_.descriptor(), &info, sizeof info) > 0) {
    const int signal = int(info.ssi_signo);
    if (signal == SIGCHLD) continue;
    // A terminal sends its signals to the child too.
    if (child && info.ssi_code != SI_KERNEL) kill(*child, signal);
    if (child && !within_grace([&] { return waitpid(*child, nullptr, WNOHANG) != 0; })) {
      kill(*child, SIGKILL);
      waitpid(*child, nullptr, 0);
    }
    throw Interrupted{signal};
  }
}

int Runner::wait_for(pid_t child, Feed &feed) try {
  for (int status = 0;;) {
    std::array ready{pollfd{signals_.descriptor(), POLLIN, 0}, feed.awaited()};
    poll(ready.data(), ready.size(), -1);
    heed_signals(child);
    if (waitpid(child, &status, WNOHANG) == child) return status;
    if (ready[1].revents != 0) feed.step();
  }
} catch (const std::system_error &) {
  kill(child, SIGKILL);
  waitpid(child, nullptr, 0);
  throw;
}

Ending Runner::run(const std::function<int()> &body) {
  heed_signals(std::nullopt);
  if (file_start_) lseek(STDIN_FILENO, *file_start_, SEEK_SET);
  Feed feed(*this);
  std::optional<exec::Descriptor> out(create_anew(output()));
  const exec::Descriptor err(create_anew(errors()));
  // The lock lasts until the last process that has inherited the descriptor closes it.
  flock(*out, LOCK_EX);

  const exec::Time start = exec::now();
  const pid_t child = checked(fork(), "cannot start a process");
  if (child == 0) {
    if (!file_start_) dup2(feed.reading_end(), STDIN_FILENO);
    dup2(*out, STDOUT_FILENO);
    dup2(err, STDERR_FILENO);
    signals_.release();
    int status = 1;
    try {
      status = body();
    } catch (const std::exception &error) {
      std::fprintf(stderr, "clcl: error: %s\n", error.what());
    }
    std::fflush(stdout);
    _exit(status);
  }
  out.reset();
  const int status = wait_for(child, feed);
  Ending ending{WIFSIGNALED(status) ? -WTERMSIG(status) : WEXITSTATUS(status), exec::now() - start};

  const exec::Descriptor probe(open(output().c_str(), O_RDONLY | O_CLOEXEC));
  within_grace([&] {
    heed_signals(std::nullopt);
    const bool open = flock(probe, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    ending.left_processes = ending.left_processes || open;
    return !open;
  });
  return ending;
}

} // namespace clcl::compare
