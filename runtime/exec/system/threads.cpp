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
#include <utility>
#include <vector>

namespace clcl::exec {

namespace {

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

class Pool {
public:
  /// A forked child has none of its parent's threads, and so gets a pool of its own.
  static Pool &instance() {
    static std::atomic<Pool *> pool = new Pool;
    if (Pool *inherited = pool; inherited->birthplace_.inherited())
      pool.compare_exchange_strong(inherited, new Pool);
    return *pool;
  }
  static bool owns_this_thread() { return current != nullptr; }

  void start(std::function<void()> task, AtExit at_exit) {
    Lock lock(mutex_);
    if (idle_.empty()) {
      Thread &fresh = threads_.emplace_back();
      try {
        start_thread([this, &fresh] { serve(fresh); });
      } catch (const std::exception &) {
        threads_.pop_back();
        throw;
      }
      idle_.push_back(&fresh);
    }
    // The thread that ran last is the quickest to wake.
    Thread &thread = *idle_.back();
    idle_.pop_back();
    thread.task = std::move(task);
    thread.number = at_exit == AtExit::Drain ? ++started_ : 0;
    lock.unlock();
    thread.wake.notify_one();
  }

  /// Tasks start others. The bound is for programs whose own threads never stop.
  void drain() {
    Lock lock(mutex_);
    for (int pass = 0; pass < 8; ++pass)
      task_ended_.wait(lock, [this, last = started_]() REQUIRES(mutex_) {
        return std::ranges::none_of(threads_, [&](const Thread &thread) {
          return &thread != current && thread.number != 0 && thread.number <= last;
        });
      });
  }

private:
  struct Thread {
    std::condition_variable wake;
    std::function<void()> task;
    std::uint64_t number = 0; ///< Of its task, from 1, if the exit has to wait for that.
  };

  [[noreturn]] void serve(Thread &self) {
    pthread_setname_np(pthread_self(), "clcl-pool");
    current = &self;
    for (Lock lock(mutex_);;) {
      self.wake.wait(lock, [&] { return self.task != nullptr; });
      lock.unlock();
      std::exchange(self.task, nullptr)();
      lock.lock();
      self.number = 0;
      idle_.push_back(&self);
      task_ended_.notify_all();
    }
  }

  static inline thread_local const Thread *current = nullptr;
  const Birthplace birthplace_;
  Mutex mutex_;
  std::condition_variable task_ended_;
  std::deque<Thread> threads_ GUARDED_BY(mutex_);
  std::vector<Thread *> idle_ GUARDED_BY(mutex_);
  std::uint64_t started_ GUARDED_BY(mutex_) = 0;
};

class Exit {
public:
  static Exit &instance() {
    static Exit &exit = *new Exit;
    if (!Pool::owns_this_thread()) thread_local const Trigger trigger;
    return exit;
  }

  void add(std::function<void()> action) {
    const Lock lock(mutex_);
    actions_.push_back(std::move(action));
  }

  void begin_delay() {
    // The thread may be one that a static destructor is about to join, or hold a lock that the exit
    // needs, so it cannot stop for good.
    constexpr std::chrono::seconds time_to_drain{30}, time_to_end{3};
    Lock lock(mutex_);
    if (own_delays++ == 0 && begun && std::this_thread::get_id() != exiting_thread_ &&
        !Pool::owns_this_thread()) {
      if (changed_.wait_for(lock, time_to_drain,
                            [&]() REQUIRES(mutex_) { return drained_.has_value(); }))
        changed_.wait_until(lock, *drained_ + time_to_end, [] { return false; });
    }
    ++delays_;
  }

  void end_delay() {
    const Lock lock(mutex_);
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

  std::vector<std::function<void()>> actions() {
    const Lock lock(mutex_);
    return actions_;
  }

  void run() {
    if (birthplace_.inherited()) return;
    {
      const Lock lock(mutex_);
      if (begun.exchange(true)) return;
      exiting_thread_ = std::this_thread::get_id();
    }
    ActiveCall::note_exit();
    interrupted = ActiveCall::abandoned();
    // A compiler may call `exit` on the worker that a delaying thread is waiting for.
    run_exit_step([this, on_worker = Pool::owns_this_thread(), own = own_delays] {
      for (Lock lock(mutex_); !on_worker && delays_ != own;) changed_.wait(lock);
      Pool::instance().drain();
    });
    run_exit_step([this] {
      for (const auto &action : actions()) action();
    });
    const Lock lock(mutex_);
    drained_ = std::chrono::steady_clock::now();
    changed_.notify_all();
  }

  static inline Exit *self = nullptr;
  Birthplace birthplace_;
  Mutex mutex_;
  std::vector<std::function<void()>> actions_ GUARDED_BY(mutex_);
  static inline thread_local unsigned own_delays = 0;
  unsigned delays_ GUARDED_BY(mutex_) = 0;
  std::condition_variable changed_;
  std::thread::id exiting_thread_ GUARDED_BY(mutex_);
  std::optional<std::chrono::steady_clock::time_point> drained_ GUARDED_BY(mutex_);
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

} // namespace

Time now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

void lock_eagerly(std::unique_lock<std::mutex> &lock) {
  constexpr Time patience = 500'000;
  if (lock.try_lock()) return;
  for (const Time start = now(); now() - start < patience; std::this_thread::yield())
    if (lock.try_lock()) return;
  lock.lock();
}

unsigned host_cores() {
  static const unsigned cores = [] {
    cpu_set_t set;
    if (sched_getaffinity(getpid(), sizeof set, &set) == 0) return unsigned(CPU_COUNT(&set));
    return std::max(1U, std::thread::hardware_concurrency());
  }();
  return cores;
}

void spawn(std::function<void()> task, AtExit at_exit) {
  if (at_exit == AtExit::Drain) Exit::instance();
  Pool::instance().start(std::move(task), at_exit);
}

struct Strand::State {
  explicit State(unsigned most) : width(most) {}

  void serve() {
    current = this;
    Lock lock(mutex);
    while (!tasks.empty()) {
      std::function<void()> task = std::move(tasks.front());
      tasks.pop_front();
      lock.unlock();
      std::exchange(task, nullptr)();
      lock.lock();
    }
    current = nullptr;
    if (--threads == 0) idle.notify_all();
  }

  static inline thread_local const State *current = nullptr;
  const Birthplace birthplace;
  const unsigned width;
  Mutex mutex;
  std::condition_variable idle;
  std::deque<std::function<void()>> tasks GUARDED_BY(mutex);
  unsigned threads GUARDED_BY(mutex) = 0;
};

Strand::Strand(unsigned width) : state_(std::make_shared<State>(width)) { Exit::instance(); }

void Strand::post(std::function<void()> task) {
  require_usable(state_->birthplace);
  Exit::instance();
  const Lock lock(state_->mutex);
  if (state_->threads < state_->width) {
    spawn([state = state_] { state->serve(); });
    ++state_->threads;
  }
  state_->tasks.push_back(std::move(task));
}

void Strand::drain() {
  if (state_->birthplace.inherited() || is_current()) return;
  for (Lock lock(state_->mutex); state_->threads != 0;) state_->idle.wait(lock);
}

bool Strand::is_current() const { return State::current == state_.get(); }

void parallel_for(std::size_t count, unsigned threads,
                  const std::function<void(std::size_t)> &body) {
  const std::size_t wanted = std::min<std::size_t>({count, threads, host_cores()});
  if (wanted <= 1) {
    for (std::size_t i = 0; i < count; ++i) body(i);
    return;
  }
  static Strand &helpers = *new Strand(host_cores() - 1);
  const std::shared_ptr<Loop> loop(new Loop{body, count});
  try {
    for (std::size_t i = 1; i < wanted; ++i) helpers.post([loop] { loop->work(); });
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
