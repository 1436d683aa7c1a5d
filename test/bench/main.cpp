// clcl-bench [NAME...]
// Times the workloads whose names contain a NAME, or all, on whatever devices are present.
#include "workload.hpp"

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <stdexcept>

namespace clcl::bench {

double seconds(const std::function<void()> &work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

namespace {

constexpr int runs = 7;

/// Each contender's times, sorted. They take turns, so that a drifting machine affects all alike.
std::vector<std::vector<double>> measure(const Contest &contest) {
  std::vector<std::vector<double>> times(contest.contenders.size());
  for (int run = 0; run <= runs; run++) {
    for (std::size_t i = 0; i < times.size(); i++) {
      const double time = seconds(contest.contenders[i].run);
      if (!contest.check())
        throw std::runtime_error("wrong result from " + contest.contenders[i].method);
      if (run > 0) times[i].push_back(time); // The first run compiles the kernels.
    }
  }
  for (std::vector<double> &own : times) std::ranges::sort(own);
  return times;
}

void run_workload(const std::string &name, const Contest &contest) {
  std::printf("%s: %s\n", name.c_str(), contest.description.c_str());
  std::fflush(stdout);
  const auto times = measure(contest);
  std::printf("  %-20s %9s %9s %9s %9s  %s\n", "method", "median ms", "least", "most", "speed-up",
              "devices");
  for (std::size_t i = 0; i < times.size(); i++) {
    const Contender &contender = contest.contenders[i];
    std::printf("  %-20s %9.1f %9.1f %9.1f %8.2fx  %s\n", contender.method.c_str(),
                1000 * times[i][runs / 2], 1000 * times[i].front(), 1000 * times[i].back(),
                times[0][runs / 2] / times[i][runs / 2], contender.devices.c_str());
  }
  std::printf("\n");
}

void run_selected(const std::vector<std::string> &filters) {
  const auto matches = [](const std::string &name, const std::string &filter) {
    return name.find(filter) != std::string::npos;
  };
  for (const std::string &filter : filters) {
    if (std::ranges::any_of(workloads(), [&](auto &entry) { return matches(entry.first, filter); }))
      continue;
    std::string message = "no workload's name contains '" + filter + "'. There are:";
    for (const auto &entry : workloads()) message += ' ' + entry.first;
    throw std::runtime_error(message);
  }

  std::printf("%d interleaved runs each, after one to warm up; every result is checked.\n\n", runs);
  for (const auto &entry : workloads())
    if (filters.empty() ||
        std::ranges::any_of(filters, [&](auto &filter) { return matches(entry.first, filter); }))
      run_workload(entry.first, entry.second());
}

} // namespace
} // namespace clcl::bench

int main(int argc, char **argv) try {
  clcl::bench::run_selected({argv + 1, argv + argc});
  return 0;
} catch (const std::exception &error) {
  std::fprintf(stderr, "clcl-bench: %s\n", error.what());
  return 1;
}
