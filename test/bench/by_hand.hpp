// What the hand-written baselines share.
#pragma once

#include "support/plain_opencl.hpp"

#include <clcl/clcl.hpp>

#include <barrier>
#include <exception>
#include <functional>
#include <string>
#include <thread>
#include <vector>

namespace clcl::bench {

/// Neither is true of a simulator that claims to be of every type.
bool is_cpu(const Device &device);
bool is_gpu(const Device &device);

/// The devices of a default clcl context that are a CPU or a GPU. Skips the workload without one.
std::vector<Device> hardware();

/// Their names on one line, with equal neighbours counted.
std::string describe(const std::vector<Device> &devices);

/// The handle of `device` for calls through the loader.
cl::Device plain_handle(const Device &device);

/// A build option that differs at each call. PoCL's basic devices abort if two threads run one
/// identically built kernel, and no contender should profit from what clcl learnt of another.
std::string distinct_option();

/// Threads that last, because some drivers run a command inside the call that enqueues it.
class Team {
public:
  explicit Team(std::size_t size);
  ~Team();
  /// Calls `work(0)` to `work(size - 1)` on a thread each, and waits. Rethrows a failure.
  void run(const std::function<void(std::size_t)> &work);

private:
  void take_part(std::size_t member);

  std::barrier<> gate_;
  const std::function<void(std::size_t)> *work_ = nullptr;
  std::vector<std::exception_ptr> failures_;
  std::vector<std::jthread> threads_;
};

/// How many units a second `work(units)` does. It starts from one unit and doubles until fixed
/// costs no longer matter, so it is quick on a device of any speed.
double pace(const std::function<void(std::size_t)> &work);

/// The devices that an expert would use, and how fast each is.
struct Crew {
  std::vector<Device> devices;
  std::vector<double> rates;
  std::size_t best = 0;
};

/// Measures each kind of device among `candidates` once, and leaves out the far slower ones.
Crew choose_crew(const std::vector<Device> &candidates,
                 const std::function<double(const Device &)> &rate);

/// Where each share of `total` begins, in proportion to `weights`, and then `total`.
std::vector<std::size_t> divide(std::size_t total, const std::vector<double> &weights);

} // namespace clcl::bench
