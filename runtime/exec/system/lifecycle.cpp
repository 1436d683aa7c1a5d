#include "exec/system/lifecycle.hpp"

#include "exec/system/error.hpp"
#include "exec/system/threads.hpp"

#include <atomic>
#include <future>
#include <pthread.h>
#include <vector>

namespace clcl::exec {
namespace {

/// How many forks lie between this process and the one that first used clcl.
std::atomic<unsigned> forks_so_far = 0;

} // namespace

Birthplace::Birthplace() : forks_(forks_so_far) {
  [[maybe_unused]] static const int counting =
      pthread_atfork(nullptr, nullptr, [] { ++forks_so_far; });
}

bool Birthplace::inherited() const { return forks_ != forks_so_far; }

void require_usable(const Birthplace &birthplace) {
  if (birthplace.inherited())
    throw Error(CL_INVALID_CONTEXT, "a forked child cannot use its parent's contexts");
  if (ActiveCall::abandoned())
    throw Error(CL_INVALID_OPERATION, "the process began to exit in the middle of another call");
}

void keep_for_good(std::shared_ptr<void> object) {
  static std::mutex mutex;
  static auto &kept = *new std::vector<std::shared_ptr<void>>;
  const std::lock_guard lock(mutex);
  kept.push_back(std::move(object));
}

void run_exit_step(const std::function<void()> &step) {
  if (!ActiveCall::abandoned()) return step();
  std::packaged_task<void()> task(step);
  const std::future<void> done = task.get_future();
  try {
    start_thread([task = std::make_shared<decltype(task)>(std::move(task))] { (*task)(); });
    done.wait_for(std::chrono::milliseconds(500));
  } catch (const std::system_error &) {
    // The process ends without the step.
  }
}

} // namespace clcl::exec
