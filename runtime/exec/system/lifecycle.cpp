#include "exec/system/lifecycle.hpp"

#include "exec/system/error.hpp"

#include <future>
#include <thread>

namespace clcl::exec {

Birthplace::Birthplace() : forks_(forks_so_far) {
  [[maybe_unused]] static const int counting =
      pthread_atfork(nullptr, nullptr, [] { ++forks_so_far; });
}

bool Birthplace::abandoned() const { return inherited() || ActiveCall::abandoned(); }

void refuse_use(const Birthplace &birthplace) {
  if (birthplace.inherited())
    throw Error(CL_INVALID_CONTEXT, "a forked child cannot use its parent's contexts");
  throw Error(CL_INVALID_OPERATION, "the process began to exit in the middle of another call");
}

void keep_for_good(std::shared_ptr<void> object) {
  struct Kept {
    std::shared_ptr<void> object;
    const Kept *earlier = nullptr;
  };
  static std::atomic<const Kept *> latest = nullptr;
  auto *const kept = new Kept{std::move(object)};
  kept->earlier = latest.exchange(kept);
}

void run_exit_step(const std::function<void()> &step) {
  if (!ActiveCall::abandoned()) return step();
  std::packaged_task<void()> task(step);
  const std::future<void> done = task.get_future();
  try {
    // The interrupted call may hold the lock of the pool.
    std::thread(std::move(task)).detach();
    done.wait_for(std::chrono::milliseconds(500));
  } catch (const std::system_error &) {
    // The process ends without the step.
  }
}

} // namespace clcl::exec
