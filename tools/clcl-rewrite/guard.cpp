#include "clcl-rewrite/guard.hpp"

#include "frontend/limits.hpp"

#include <csignal>
#include <cstring>
#include <ctime>
#include <fmt/core.h>
#include <fstream>
#include <future>
#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/Signals.h>
#include <pthread.h>
#include <unistd.h>

namespace clcl::rewrite_tool {
namespace {

using frontend::Blame;

/// Only the pages in use count as memory.
constexpr std::size_t stack_bytes = std::size_t{512} << 20;
/// Larger than any frame, so that none steps over it.
constexpr std::size_t stack_guard_bytes = std::size_t{1} << 20;

/// Set before the work starts, for the handler of faults.
std::uintptr_t stack_bottom = 0;
struct sigaction usual_fault_action {};

/// Safe in a signal handler.
[[noreturn]] void end_with(std::string_view message) {
  for (const std::string_view part : {{"clcl-rewrite: error: "}, message, {"\n"}})
    if (::write(STDERR_FILENO, part.data(), part.size()) < 0) break;
  // This removes half-written outputs.
  llvm::sys::RunInterruptHandlers();
  std::_Exit(1);
}

/// Ends the process for want of time or memory, which a driver may have. Safe in a signal handler.
[[noreturn]] void give_up(Blame blame, std::string_view message) {
  frontend::note_limit(blame);
  end_with(message);
}

void on_fault(int, siginfo_t *fault, void *) {
  const auto address = reinterpret_cast<std::uintptr_t>(fault->si_addr);
  if (address + stack_guard_bytes >= stack_bottom && address < stack_bottom + stack_guard_bytes)
    give_up(Blame::Source,
            "past the rewriter's limit of 512 MiB of stack; the source nests too deeply");
  // The instruction runs again, and fails as it would have.
  sigaction(SIGSEGV, &usual_fault_action, nullptr);
}

/// While it lives, a fault in this thread is handled on a stack of its own.
class OverflowWatch {
public:
  OverflowWatch() {
    pthread_attr_t attributes;
    void *bottom = nullptr;
    std::size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
      pthread_attr_getstack(&attributes, &bottom, &size);
      pthread_attr_destroy(&attributes);
    }
    stack_bottom = reinterpret_cast<std::uintptr_t>(bottom);
    const stack_t own{.ss_sp = stack_.data(), .ss_size = stack_.size()};
    sigaltstack(&own, &usual_stack_);
    struct sigaction action {};
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGSEGV, &action, &usual_fault_action);
  }
  OverflowWatch(const OverflowWatch &) = delete;
  ~OverflowWatch() {
    sigaction(SIGSEGV, &usual_fault_action, nullptr);
    sigaltstack(&usual_stack_, nullptr);
  }

private:
  std::vector<char> stack_ = std::vector<char>(std::size_t{1} << 16);
  stack_t usual_stack_{};
};

using Task = std::packaged_task<void()>;

pthread_t start_on_large_stack(Task &task) {
  const auto body = [](void *argument) -> void * {
    const OverflowWatch watch;
    (*static_cast<Task *>(argument))();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack_bytes);
  pthread_attr_setguardsize(&attributes, stack_guard_bytes);
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, body, &task);
  pthread_attr_destroy(&attributes);
  if (error != 0) end_with(fmt::format("cannot start a thread: {}", std::strerror(error)));
  return thread;
}

/// Resident now. The peak that `getrusage` gives includes that of the program that started this.
std::uint64_t resident_mebibytes() {
  std::uint64_t mapped = 0;
  std::uint64_t resident = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident;
  return resident * sysconf(_SC_PAGESIZE) >> 20;
}

void check_resources(const ResourceLimits &limits, std::chrono::milliseconds waited) {
  constexpr std::uint64_t usual_wait_seconds = 20;
  const auto check = [](std::uint64_t used, std::uint64_t most, const char *unit, const char *flag,
                        Blame blame = Blame::Source) {
    if (most != 0 && used >= most)
      give_up(blame,
              fmt::format("past the rewriter's limit of {} {}; {} sets it", most, unit, flag));
  };
  check(std::clock() / CLOCKS_PER_SEC, limits.cpu_seconds, "s of CPU time", "--time-limit");
  check(resident_mebibytes(), limits.memory_mebibytes, "MiB of memory", "--memory-limit");
  check(waited / std::chrono::seconds(1),
        limits.wall_seconds.value_or(
            limits.cpu_seconds == 0 ? 0 : limits.cpu_seconds + usual_wait_seconds),
        "s on the clock", "--wall-limit", Blame::Machine);
}

} // namespace

void run_guarded(const ResourceLimits &limits, const std::function<void()> &work) {
  // Neither can throw through Clang's code.
  std::set_new_handler([] { give_up(Blame::Machine, "out of memory"); });
  llvm::install_bad_alloc_error_handler(
      [](void *, const char *, bool) { give_up(Blame::Machine, "out of memory"); });
  llvm::install_fatal_error_handler([](void *, const char *reason, bool) { end_with(reason); });

  Task task(work);
  std::future<void> result = task.get_future();
  const pthread_t thread = start_on_large_stack(task);
  // Counting ticks leaves out the time for which the process was stopped.
  constexpr std::chrono::milliseconds tick{20};
  for (auto waited = tick; result.wait_for(tick) != std::future_status::ready; waited += tick)
    check_resources(limits, waited);
  pthread_join(thread, nullptr);
  result.get();
}

} // namespace clcl::rewrite_tool
