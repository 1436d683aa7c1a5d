#include "exec/system/threads.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <cxxabi.h>
#include <optional>
#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>
#include <vector>

namespace clcl::exec {

struct Worker::State {
  std::mutex mutex;
  std::condition_variable wake;
  std::condition_variable idle;
  std::deque<std::function<void()>> tasks;
  static inline thread_local const State *current = nullptr;
  const Birthplace birthplace;
  bool started = false;
  bool busy = false;
  bool stopping = false;

  void run() {
    current = this;
    std::unique_lock lock(mutex);
    for (;;) {
      wake.wait(lock, [&] { return stopping || !tasks.empty(); });
      if (tasks.empty()) return;
      std::function<void()> task = std::move(tasks.front());
      tasks.pop_front();
      busy = true;
      lock.unlock();
      task();
      task = nullptr;
      lock.lock();
      busy = false;
      if (tasks.empty()) idle.notify_all();
    }
  }

  /// Returns whether there was anything to wait for.
  bool drain() {
    if (birthplace.inherited()) return false;
    std::unique_lock lock(mutex);
    const auto done = [&] { return tasks.empty() && !busy; };
    if (done() || current == this) return false;
    idle.wait(lock, done);
    return true;
  }
};

namespace {

class Exit {
public:
  static Exit &instance() {
    static Exit &exit = *new Exit;
    if (Worker::State::current == nullptr) thread_local const Trigger trigger;
    return exit;
  }

  void add(const std::shared_ptr<Worker::State> &worker) {
    const std::lock_guard lock(mutex_);
    std::erase_if(workers_, [](const auto &other) { return other.expired(); });
    workers_.push_back(worker);
  }

  void add(std::function<void()> action) {
    const std::lock_guard lock(mutex_);
    actions_.push_back(std::move(action));
  }

  void begin_delay() {
    // The thread may be one that a static destructor is about to join, or hold a lock that the exit
    // needs, so it cannot stop for good.
    constexpr std::chrono::seconds time_to_drain{30}, time_to_end{3};
    std::unique_lock lock(mutex_);
    if (own_delays++ == 0 && begun && std::this_thread::get_id() != exiting_thread_ &&
        Worker::State::current == nullptr) {
      if (changed_.wait_for(lock, time_to_drain, [&] { return drained_.has_value(); }))
        changed_.wait_until(lock, *drained_ + time_to_end, [] { return false; });
    }
    ++delays_;
  }

  void end_delay() {
    const std::lock_guard lock(mutex_);
    --own_delays;
    --delays_;
    changed_.notify_all();
  }

  static inline std::atomic<bool> begun = false;
  static inline std::atomic<bool> interrupted = false;

private:
  /// `exit` runs its thread's thread-local destructors, and then the latest handler first. One that
  /// is registered here thus runs before a driver that is still compiling loses its globals. If
  /// only the thread is ending, it does no harm.
  struct Trigger {
    ~Trigger() {
      // The handler of the last thread that ended makes way, or they would pile up.
      static std::atomic_flag replacing;
      static thread_local bool dismissed = false;
      if (replacing.test_and_set()) return;
      dismissed = true;
      abi::__cxa_finalize(&replacing);
      dismissed = false;
      abi::__cxa_atexit([](void *) { dismissed ? void() : self->run(); }, nullptr, &replacing);
      replacing.clear();
    }
  };

  Exit() {
    self = this;
    std::atexit([] { self->run(); });
  }

  template <class T> T snapshot(const T &list) {
    const std::lock_guard lock(mutex_);
    return list;
  }

  void run() {
    if (birthplace_.inherited()) return;
    {
      const std::lock_guard lock(mutex_);
      if (begun.exchange(true)) return;
      exiting_thread_ = std::this_thread::get_id();
    }
    ActiveCall::note_exit();
    interrupted = ActiveCall::abandoned();
    // A compiler may call `exit` on the worker that a delaying thread is waiting for.
    run_exit_step([this, on_worker = Worker::State::current != nullptr, own = own_delays] {
      if (std::unique_lock lock(mutex_); !on_worker)
        changed_.wait(lock, [&] { return delays_ == own; });
      drain_workers();
    });
    run_exit_step([this] {
      for (const auto &action : snapshot(actions_)) action();
    });
    const std::lock_guard lock(mutex_);
    drained_ = std::chrono::steady_clock::now();
    changed_.notify_all();
  }

  /// Tasks post to other workers. The bound is for programs whose own threads never stop.
  void drain_workers() {
    for (int pass = 0, waited = 1; pass < 8 && waited != 0; ++pass) {
      waited = 0;
      for (const auto &entry : snapshot(workers_))
        if (const auto worker = entry.lock(); worker && worker->drain()) ++waited;
    }
  }

  static inline Exit *self = nullptr;
  Birthplace birthplace_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<Worker::State>> workers_;
  std::vector<std::function<void()>> actions_;
  static inline thread_local unsigned own_delays = 0;
  unsigned delays_ = 0;
  std::condition_variable changed_;
  std::thread::id exiting_thread_;
  std::optional<std::chrono::steady_clock::time_point> drained_;
};

/// One call of `parallel_for`. Threads that come late find nothing left and never touch `body`.
struct Loop {
  const std::function<void(std::size_t)> &body;
  std::size_t count;
  std::atomic<std::size_t> next = 0;
  std::atomic<std::size_t> done = 0;
  std::atomic<bool> failed = false;
  std::exception_ptr error = nullptr;

  void work() {
    for (std::size_t i = next++; i < count; i = next++) {
      try {
        if (!failed) body(i);
      } catch (...) {
        if (!failed.exchange(true)) error = std::current_exception();
      }
      if (++done == count) done.notify_one();
    }
  }
};

/// Drivers compile by recursion, and without clcl they would do so on the program's main thread.
/// Where that has no limit, the C library gives other threads only 2 MiB.
std::size_t main_stack_bytes() {
  constexpr rlim_t most = rlim_t{1} << 30;
  rlimit limit{};
  return getrlimit(RLIMIT_STACK, &limit) == 0 ? std::min(limit.rlim_cur, most) : 0;
}

/// Starts a detached thread that runs `body` and deletes it, with at least the usual stack. Returns
/// an error number.
int create_thread(std::function<void()> *body, std::size_t stack_bytes) {
  const auto run = [](void *argument) -> void * {
    const std::unique_ptr<std::function<void()>> own(
        static_cast<std::function<void()> *>(argument));
    (*own)();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  std::size_t usual = 0;
  pthread_attr_getstacksize(&attributes, &usual);
  if (stack_bytes > usual) pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, run, body);
  pthread_attr_destroy(&attributes);
  return error;
}

} // namespace

Time now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

unsigned host_cores() {
  static const unsigned cores = [] {
    cpu_set_t set;
    if (sched_getaffinity(getpid(), sizeof set, &set) == 0) return unsigned(CPU_COUNT(&set));
    return std::max(1U, std::thread::hardware_concurrency());
  }();
  return cores;
}

void lock_eagerly(std::unique_lock<std::mutex> &lock) {
  constexpr Time patience = 500'000;
  if (lock.try_lock()) return;
  for (const Time start = now(); now() - start < patience; std::this_thread::yield())
    if (lock.try_lock()) return;
  lock.lock();
}

void start_thread(std::function<void()> body) {
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  // Blocked, a fault would end the process at once. PoCL handles the one of a division by zero.
  for (const int fault : {SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP})
    sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  const std::unique_ptr<sigset_t, void (*)(sigset_t *)> restorer(
      &before, [](sigset_t *mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); });
  auto owned = std::make_unique<std::function<void()>>(std::move(body));
  int error = create_thread(owned.get(), main_stack_bytes());
  // A limit on address space may leave room only for the usual stack.
  if (error != 0) error = create_thread(owned.get(), 0);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot start a thread");
  std::ignore = owned.release();
}

Worker::Worker(AtExit at_exit) : state_(std::make_shared<State>()) {
  if (at_exit == AtExit::Drain) Exit::instance().add(state_);
}

Worker::~Worker() {
  if (state_->birthplace.inherited()) return;
  drain();
  const std::lock_guard lock(state_->mutex);
  state_->stopping = true;
  state_->wake.notify_one();
}

void Worker::post(std::function<void()> task) {
  require_usable(state_->birthplace);
  Exit::instance();
  {
    const std::lock_guard lock(state_->mutex);
    if (!state_->started) start_thread([state = state_] { state->run(); });
    state_->started = true;
    state_->tasks.push_back(std::move(task));
  }
  state_->wake.notify_one();
}

void Worker::drain() { state_->drain(); }

bool Worker::is_current() const { return State::current == state_.get(); }

void parallel_for(std::size_t count, unsigned threads,
                  const std::function<void(std::size_t)> &body) {
  const std::size_t wanted = std::min<std::size_t>({count, threads, host_cores()});
  if (wanted <= 1) {
    for (std::size_t i = 0; i < count; ++i) body(i);
    return;
  }
  static auto &pool = *new std::vector<Worker>(host_cores() - 1);
  static std::atomic<std::size_t> turn = 0;
  const std::shared_ptr<Loop> loop(new Loop{body, count});
  try {
    for (std::size_t i = 1; i < wanted; ++i)
      pool[turn++ % pool.size()].post([loop] { loop->work(); });
  } catch (const std::exception &) {
    // The threads that there are do it all.
  }
  loop->work();
  for (std::size_t done = loop->done; done != count; done = loop->done) loop->done.wait(done);
  if (loop->error) std::rethrow_exception(loop->error);
}

void at_exit(std::function<void()> action) { Exit::instance().add(std::move(action)); }

ExitDelay::ExitDelay() { Exit::instance().begin_delay(); }

ExitDelay::~ExitDelay() { Exit::instance().end_delay(); }

bool exiting() { return Exit::begun; }

bool exit_interrupted_a_call() { return Exit::interrupted; }

} // namespace clcl::exec
