// Decides which runs a comparison needs, and makes them.
#pragma once

#include "clcl/compare/environment.hpp"
#include "clcl/compare/results.hpp"
#include "clcl/compare/runner.hpp"
#include "train/progress.hpp"

namespace clcl::compare {

/// Thrown when the comparison cannot begin. The cause has been printed.
struct CannotStart {
  int status; ///< To exit with.
};

struct Request {
  std::vector<std::string> command;
  std::size_t runs = 0; ///< Warm ones, of each side.
  Environment plain, clcl;
  /// If there are any, one more run has these variables. They slow it down, so it is not timed.
  Environment inspection;
  bool quiet = false;
};

class Measurement {
public:
  /// Checks the devices. Throws `CannotStart` and `Interrupted`.
  Measurement(Request request, Runner &runner);

  /// Says how often the program will run, and runs it. Throws `CannotStart` and `Interrupted`.
  void run();
  /// What has been measured so far.
  Results results() const;
  /// The report of the untimed run, if there was one.
  const std::optional<exec::Recording> &inspected() const { return inspected_; }

private:
  /// One way to run the program, with caches of its own.
  struct Setup {
    std::string name;
    Environment environment;
    bool plain = false;
  };

  std::size_t few_runs() const;
  std::size_t planned_runs(std::size_t ablations) const;
  std::filesystem::path caches(const Setup &setup) const;
  [[noreturn]] void give_up(int status) const;
  Run run_once(const Setup &setup, std::string_view phase);
  /// Calls `run` until that adds no compiled kernel to the caches of `setup`, and returns the last
  /// run. The others go to `settling`; once that has a few, every run counts.
  Run run_settled(const Setup &setup, Series &settling, const std::function<Run()> &run);
  /// Runs one side, and compares what it printed with the other runs.
  void run_side(bool plain, Series Side::*phase);
  /// Makes a setup for each feature that has played a part so far, with a copy of clcl's caches.
  void begin_ablations();

  Request request_;
  Runner &runner_;
  Setup plain_, clcl_;
  std::vector<Setup> ablated_; ///< One for each of the results' ablations.
  std::string primary_;        ///< The number of the fastest device.
  Results results_;
  OutputComparison outputs_;
  std::optional<exec::Recording> inspected_;
  std::optional<train::Progress> progress_;
  std::size_t runs_done_ = 0, runs_planned_ = 0;
};

} // namespace clcl::compare
