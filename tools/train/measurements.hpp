// The raw data of `clcl train`: one JSON object a line. docs/internals/models.md describes it.
#pragma once

#include "plan/features.hpp"

#include <filesystem>
#include <fstream>
#include <map>

namespace clcl::train {

/// Nanoseconds for each repetition. The first one warms up.
using Timings = std::vector<std::int64_t>;

/// The lower median of all but the first, in seconds.
double typical(const Timings &timings);

/// A kernel's name and a size.
using JobKey = std::pair<std::string, std::size_t>;

struct Testbed {
  std::string cpu, gpu;
  std::uint64_t device_memory = 0;
};

struct JobSample {
  std::string program;
  metadata::Kernel kernel; ///< Only its name and counts.
  std::size_t size = 0;
  metadata::Grid grid;
  double work = 1;
  std::uint64_t input_bytes = 0, output_bytes = 0;
  Timings cpu, gpu;

  JobKey key() const { return {kernel.name, size}; }
  plan::JobFacts facts(const Testbed &testbed) const {
    return {kernel, grid, work, input_bytes, output_bytes, testbed.device_memory};
  }
};

struct PairSample {
  JobKey first, second;
  Timings in_turn, two_queues;
  std::vector<std::pair<plan::Mix, Timings>> fused;
};

struct Measurements {
  Testbed testbed;
  std::map<JobKey, JobSample> jobs;
  std::vector<PairSample> pairs; ///< Of those jobs, and all with the same mixes.
};

/// Throws if the file is damaged, unless only its last line was cut short.
Measurements read_measurements(const std::filesystem::path &path);

/// Each sample reaches the file at once. Throws if it cannot be written.
class Journal {
public:
  /// An older file stays as it is until the first sample comes.
  Journal(std::filesystem::path path, Testbed testbed);

  void add(const JobSample &job);
  void add(const PairSample &pair);
  const Measurements &measurements() const { return measurements_; }

private:
  void append(const std::string &text);
  void check(const std::ofstream &file) const;

  std::filesystem::path path_;
  std::ofstream file_;
  Measurements measurements_;
};

} // namespace clcl::train
