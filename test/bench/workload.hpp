// A workload is one file that registers a function, which sets up several ways to do the same work
// and has them timed side by side.
#pragma once

#include <functional>
#include <map>
#include <ostream>
#include <stdexcept>
#include <string>
#include <vector>

namespace clcl::bench {

/// What a contender achieved.
struct Outcome {
  double speed_up = 0;  ///< The baseline's median time over its own.
  std::size_t runs = 0; ///< Warm-up runs included.
};

/// One way to do a workload's job.
struct Contender {
  std::string method;
  std::string devices;
  /// Does the job once. Only this is timed.
  std::function<void()> run;
  /// A remark for its row, asked for once, after the last run.
  std::function<std::string(const Outcome &)> note = {};
  /// Called before each run.
  std::function<void()> prepare = {};
  /// Called after each run, to fetch the output if the job itself leaves it on a device.
  std::function<void()> collect = {};
};

struct Contest {
  std::string description;
  std::vector<Contender> contenders;
  /// Says whether the last run's output is right, and clears it for the next.
  std::function<bool()> check;
  /// The baseline is the fastest of this many contenders, from the first.
  std::size_t baselines = 1;
  /// Untimed runs, in which drivers compile and the `auto` schedule learns.
  std::size_t warm_ups = 5;
  /// Timed runs go on for about this long, and there are at least three.
  double seconds = 3;
  /// If a run is this many tiny operations, times are shown in microseconds for each.
  std::size_t operations = 0;
  /// What varies between the contests of one workload.
  std::string parameter = {};
};

/// Times the contests of one workload, and prints a table for each.
class Referee {
public:
  /// Rows also go to `csv`, under `csv_header`.
  Referee(std::string workload, std::ostream &csv) : workload_(std::move(workload)), csv_(csv) {}
  /// Throws if a result is wrong.
  void hold(const Contest &contest) const;
  /// Only adds a row to `csv`, for a workload that does its own timing.
  void record(const std::string &parameter, const Contender &contender, std::vector<double> times,
              double speed_up, const std::string &note) const;

  static constexpr const char *csv_header =
      "workload,parameter,method,devices,runs,median_s,least_s,most_s,speed_up,note\n";

private:
  std::string workload_;
  std::ostream &csv_;
};

/// A workload throws this to say why it does not suit the devices present.
struct Skipped : std::runtime_error {
  using std::runtime_error::runtime_error;
};

using Workload = void (*)(const Referee &);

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

/// The least of `tries` such times.
double least_seconds(int tries, const std::function<void()> &work);

std::string fixed(double value, int decimals);

} // namespace clcl::bench
