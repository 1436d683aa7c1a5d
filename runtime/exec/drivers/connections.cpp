#include "exec/drivers/connections.hpp"

#include "exec/system/cache.hpp"
#include "exec/system/text.hpp"
#include "exec/system/threads.hpp"

#include <unistd.h>

namespace clcl::exec {
namespace {

constexpr const char *connections_variable = "CUDA_DEVICE_MAX_CONNECTIONS";
/// One connection saves about 0.1 s. Overlap cannot gain much more in a run this short, of which
/// 0.2 s pass before the first command.
constexpr Time longest_run_with_overlap = 500'000'000;
/// Beyond this, the saving is not worth the risk that CUDA code in the process has streams.
constexpr Time longest_run_without = 5'000'000'000;

std::atomic<bool> has_several_queues = false, limited = false;

/// Unlike `setenv`, this frees nothing that another thread may be reading.
void add_to_environment(const std::string &entry) {
  const auto entries = std::make_shared<std::pair<std::string, std::vector<char *>>>(entry, 0);
  for (char **known = environ; known != nullptr && *known != nullptr; ++known)
    entries->second.push_back(*known);
  entries->second.insert(entries->second.end(), {entries->first.data(), nullptr});
  keep_for_good(entries);
  environ = entries->second.data();
}

} // namespace

std::shared_ptr<void> limit_connections() try {
  if (std::getenv(connections_variable) != nullptr) return nullptr;
  std::error_code ignored;
  const Cache cache(read_settings(), Cache::Kind::Timings);
  const std::string key = "connections 1\n" + std::filesystem::current_path(ignored).native() +
                          '\0' + read_file("/proc/self/cmdline").value_or("");
  limited = cache.load(key) == "one";
  at_exit([cache, key, start = now()] {
    if (now() - start < (has_several_queues ? longest_run_with_overlap : longest_run_without))
      cache.store(key, "one");
  });
  if (!limited) return nullptr;
  // A run that is killed counts as a long one.
  cache.store(key, "all");
  add_to_environment(std::string(connections_variable) + "=1");
  return {&limited, [](void *) { unsetenv(connections_variable); }};
} catch (const Error &) {
  // A bad setting is reported when a context is made.
  return nullptr;
}

bool repeats_short_run() { return limited; }

void note_several_queues() { has_several_queues = true; }

} // namespace clcl::exec
