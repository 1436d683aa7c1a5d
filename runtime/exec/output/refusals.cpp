#include "exec/output/refusals.hpp"

#include <unistd.h>

namespace clcl::exec {
namespace {

/// A node of a list that only grows, by one for each pair of a function and a code.
struct RefusalTally {
  std::string_view call;
  cl_int code;
  pid_t process;
  RefusalTally *earlier = nullptr;
  std::atomic<std::uint64_t> count = 1;
};

std::atomic<RefusalTally *> latest_tally = nullptr;

} // namespace

void note_refusal(std::string_view call, cl_int code) noexcept {
  const pid_t process = getpid();
  for (RefusalTally *tally = latest_tally; tally != nullptr; tally = tally->earlier)
    if (tally->call == call && tally->code == code && tally->process == process) {
      ++tally->count;
      return;
    }
  auto *const added = new (std::nothrow) RefusalTally{call, code, process};
  while (added != nullptr && !latest_tally.compare_exchange_weak(added->earlier, added)) {
  }
}

std::vector<RefusalRecord> refusals_so_far() {
  std::vector<RefusalRecord> all;
  for (const RefusalTally *tally = latest_tally; tally != nullptr; tally = tally->earlier)
    if (tally->process == getpid())
      all.insert(all.begin(), {std::string(tally->call), error_name(tally->code), tally->count});
  return all;
}

} // namespace clcl::exec
