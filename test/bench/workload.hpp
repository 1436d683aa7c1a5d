// A workload is one file that registers a function, which sets up several ways to do the same work.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace clcl::bench {

/// One way to do a workload's job.
struct Contender {
  std::string method;
  std::string devices;
  /// Does the job once, from the host's input to the host's output. Only this is timed.
  std::function<void()> run;
};

struct Contest {
  std::string description;
  /// The first is the baseline.
  std::vector<Contender> contenders;
  /// Says whether the last run's output is right, and clears it for the next.
  std::function<bool()> check;
};

using Workload = Contest (*)();

/// By name.
inline std::map<std::string, Workload> &workloads() {
  static std::map<std::string, Workload> all;
  return all;
}

/// A workload's file defines one of these.
struct Registration {
  Registration(const std::string &name, Workload workload) { workloads().emplace(name, workload); }
};

/// How long `work` takes on the wall clock.
double seconds(const std::function<void()> &work);

} // namespace clcl::bench
