#pragma once

#include "exec/engine.hpp"
#include "plan/features.hpp"
#include "train/workloads.hpp"

#include <map>

namespace clcl::train {

/// The time that one step of a measurement has.
class Allowance {
public:
  explicit Allowance(double seconds) : seconds_(seconds) {}
  double elapsed() const { return exec::seconds(exec::now() - start_); }
  /// The share of the allowance that has passed, from 0 to 1.
  double spent() const { return over() ? 1 : elapsed() / seconds_; }
  bool over() const { return elapsed() >= seconds_; }

private:
  exec::Time start_ = exec::now();
  double seconds_;
};

/// Turns workloads into launches of the real runtime.
class Workbench {
public:
  /// The fastest device of the list plays the GPU, and its first other CPU, or else the runner-up,
  /// the CPU. Throws unless there are two.
  explicit Workbench(exec::Settings settings);

  exec::Engine &engine() const { return *engine_; }
  exec::Device &gpu() const { return engine_->device(engine_->ranking()[0]); }
  exec::Device &cpu() const { return engine_->device(cpu_); }

  /// Builds the workload's kernel as a program of its own, unless it has been built.
  std::shared_ptr<exec::Kernel> kernel(const Workload &workload);
  void build_together(std::span<const Workload> workloads);

  /// Makes the host arrays those of this workload and size, with their initial contents.
  void fill(const Workload &workload, std::size_t n);
  /// A launch with new buffers that wrap the host arrays. It must be gone before the next `fill`.
  exec::Launch wrapping(const Workload &workload, std::size_t n);
  /// A launch with buffers of its own, which are filled and on the GPU.
  exec::Launch resident(const Workload &workload, std::size_t n);

  /// Runs the launch on that device alone, and may return before it ends.
  static void start(const exec::Launch &launch, const exec::Device &device);
  plan::JobFacts facts(const Workload &workload, std::size_t n);

private:
  exec::Launch describe(const Workload &workload, std::size_t n, bool wrap);

  std::shared_ptr<exec::Engine> engine_;
  std::size_t cpu_;
  std::map<const Workload *, std::shared_ptr<exec::Kernel>> kernels_;
  /// Kept from one workload to the next, since fresh pages cost more than most samples.
  std::vector<std::pair<std::shared_ptr<std::byte>, std::size_t>> arrays_;
};

/// Runs each command in a process of its own, all at once, and ignores how they end. Drivers
/// compile on one thread, however many ask, but share their caches between processes.
void compile_in_processes(const std::vector<std::vector<std::string>> &commands);

} // namespace clcl::train
