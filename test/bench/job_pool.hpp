// The jobs of the `jobs` workload, and what every way of running them has in common.
#pragma once

#include "by_hand.hpp"
#include "train/workloads.hpp"

#include <chrono>

namespace clcl::bench {

/// Inputs on the host, one launch, and the outputs back on the host.
struct JobSpec {
  const train::Workload *workload;
  std::size_t n;
};

/// Positions in the pool of jobs, in order of arrival. All arrive at once.
using JobMix = std::vector<std::size_t>;

inline std::string job_source() { return train::source_of(train::held_out_set()); }

/// One contender's own copy of a job's arrays.
struct JobArrays : JobSpec {
  explicit JobArrays(const JobSpec &spec);

  std::size_t size() const { return data.size(); }
  std::size_t bytes(std::size_t i) const { return workload->arrays[i].bytes(n); }
  bool is_output(std::size_t i) const { return workload->arrays[i].use != train::Array::Use::In; }
  /// Whether the outputs are those of `reference`, allowing for each one's bias.
  bool matches(const JobArrays &reference) const;

  std::vector<std::shared_ptr<std::byte>> data;
  /// Differs from run to run, so that an old output cannot pass for a new one.
  float bias = 0;
};

/// A way to run mixes of the pool's jobs. Kernels are built and buffers exist before a mix arrives.
class Dispatcher {
public:
  explicit Dispatcher(const std::vector<JobSpec> &pool) : jobs_(pool.begin(), pool.end()) {}
  virtual ~Dispatcher() = default;

  /// The seconds until each job's outputs were on the host, by position in the mix.
  std::vector<double> run(const JobMix &mix);
  const JobArrays &job(std::size_t index) const { return jobs_[index]; }
  /// Waits for any work that would disturb the next contender.
  virtual void settle() {}
  virtual std::string note() const { return {}; }

protected:
  /// Not timed.
  virtual void prepare(const JobMix &) {}
  virtual std::size_t threads(const JobMix &mix) const = 0;
  /// Calls `finished` for each job that this thread has seen to its end.
  virtual void work(const JobMix &mix, std::size_t thread) = 0;
  void finished(std::size_t position);

  std::vector<JobArrays> jobs_;

private:
  std::chrono::steady_clock::time_point start_;
  std::vector<double> turnarounds_;
};

struct PlainDevices {
  test::PlainProgram gpu, cpu;
};

using JobPool = std::vector<JobSpec>;
using OwnedDispatcher = std::unique_ptr<Dispatcher>;

OwnedDispatcher in_turn(const JobPool &pool, const test::PlainProgram &device);
OwnedDispatcher first_come_first_served(const JobPool &pool, const PlainDevices &devices);
/// Each device runs its own jobs in turn. `on_cpu` is by position in the pool.
OwnedDispatcher by_affinity(const JobPool &pool, const PlainDevices &devices,
                            std::vector<bool> on_cpu);

enum class QueueStyle {
  Plain,
  Pinned,     ///< The program's arrays are the driver's pinned memory.
  OneAtATime, ///< PoCL's basic devices abort if two threads run one kernel.
};
/// A thread and a command queue for each job.
OwnedDispatcher queue_for_each_job(const JobPool &pool, const test::PlainProgram &device,
                                   QueueStyle style);

/// A thread for each job launches it through the C++ interface, with wrapped arrays.
OwnedDispatcher thread_for_each_job(const JobPool &pool, const Context &context);
/// One thread launches two jobs at a time through the C++ interface, and then waits for both.
OwnedDispatcher two_at_a_time(const JobPool &pool, const Context &context);

} // namespace clcl::bench
