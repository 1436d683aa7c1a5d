#include "exec/jobs/fusion.hpp"
#include "exec/launch/bound_launch.hpp"
#include "train/campaign.hpp"
#include "train/progress.hpp"

#include <bit>
#include <fmt/core.h>
#include <random>
#include <set>

namespace clcl::train {
namespace {

constexpr plan::Mix mixes[] = {{1, 4}, {1, 2}, {3, 4}};
constexpr int draws_for_each_pair = 6;
/// From host to host on the GPU. A longer job would take the time of many samples.
constexpr double longest_member = 0.01;

/// A launch whose data is on the device, ready to be enqueued again and again.
struct Member {
  Member(const exec::Launch &launch, exec::Device &device) ENGINE_LOCKED
      : bound(launch),
        buffers(bound.buffers(device)) {}

  exec::Fence enqueue(exec::Lane &lane) const {
    return bound.enqueue(lane, buffers, {{}, bound.grid().groups}, {});
  }

  exec::BoundLaunch bound;
  std::vector<exec::DeviceBuffer> buffers;
};

class PairTimer {
public:
  PairTimer(Workbench &bench, Journal &journal)
      : bench_(bench), gpu_(bench.gpu()), journal_(journal) {}

  /// At several random sizes.
  void sample(const Workload &first, const Workload &second, const Allowance &time) {
    const std::vector<std::size_t> first_sizes = sizes_of(first), second_sizes = sizes_of(second);
    if (first_sizes.empty() || second_sizes.empty()) return;
    exec::Fusions &fusions = bench_.engine().fusions();
    exec::Kernel &a = *bench_.kernel(first), &b = *bench_.kernel(second);
    const auto fused = fusions.find(a, b, gpu_, true);
    if (!fused) throw exec::Error(CL_INVALID_KERNEL, fusions.refusal(a, b));
    std::set<std::pair<std::size_t, std::size_t>> drawn;
    for (int draw = 0; draw < draws_for_each_pair && !time.over(); ++draw) {
      const std::size_t m = first_sizes[random_() % first_sizes.size()];
      const std::size_t n = second_sizes[random_() % second_sizes.size()];
      if (!drawn.emplace(m, n).second) continue;
      PairSample pair{{first.kernel, m}, {second.kernel, n}};
      compare(launch_of(first, m), launch_of(second, n), *fused, pair);
      journal_.add(pair);
    }
  }

private:
  /// Few and small enough that all jobs stay on the GPU together.
  std::vector<std::size_t> sizes_of(const Workload &workload) const {
    const auto &jobs = journal_.measurements().jobs;
    std::vector<std::size_t> fitting;
    for (const std::size_t n : sizes)
      if (const auto job = jobs.find({workload.kernel, n});
          job != jobs.end() && n >= 64 && std::has_single_bit(n) &&
          typical(job->second.gpu) <= longest_member &&
          workload.bytes(n) <= gpu_.info().memory / 128)
        fitting.push_back(n);
    return fitting;
  }

  const exec::Launch &launch_of(const Workload &workload, std::size_t n) {
    exec::Launch &launch = launches_[{workload.kernel, n}];
    if (!launch.kernel) launch = bench_.resident(workload, n);
    return launch;
  }

  void compare(const exec::Launch &first, const exec::Launch &second, exec::FusedKernel &fused,
               PairSample &pair) {
    Workbench::start(first, gpu_);
    Workbench::start(second, gpu_);
    bench_.engine().order().finish();
    exec::Lane &lane = gpu_.lane();
    exec::Lock lock(bench_.engine().mutex());
    const Member a(first, gpu_), b(second, gpu_);
    lock.unlock();
    if (const std::string why = fused.refusal(a.bound, b.bound, gpu_); !why.empty())
      throw exec::Error(CL_INVALID_KERNEL, why);

    for (const plan::Mix mix : mixes) pair.fused.emplace_back(mix, Timings());
    const auto clock = [](Timings &timings, const auto &run) {
      const exec::Time start = exec::now();
      run();
      timings.push_back(exec::now() - start);
    };
    const auto round = [&] {
      clock(pair.in_turn, [&] {
        a.enqueue(lane);
        b.enqueue(lane).wait();
      });
      clock(pair.two_queues, [&] {
        const exec::Fence own = a.enqueue(lane);
        own.flush();
        b.enqueue(gpu_.lane(1)).wait();
        own.wait();
      });
      for (auto &entry : pair.fused)
        clock(entry.second, [&] {
          exec::Fence(fused.enqueue(lane, a.bound, a.buffers, b.bound, b.buffers, entry.first, {}))
              .wait();
        });
    };
    round();
    for (const Allowance time(0.008);
         pair.in_turn.size() < 4 || (pair.in_turn.size() < 10 && !time.over());)
      round();
  }

  Workbench &bench_;
  exec::Device &gpu_;
  Journal &journal_;
  std::map<JobKey, exec::Launch> launches_;
  std::mt19937 random_{2};
};

} // namespace

void measure_fusion(Workbench &bench, const Campaign &campaign, const Allowance &time,
                    Journal &journal) {
  Progress progress("Timing pairs");
  PairTimer timer(bench, journal);
  double steps = 0;
  for (const auto &[first, second] : campaign.pairs) {
    const std::string name = first->kernel + " with " + second->kernel;
    progress.show(std::max(++steps / double(campaign.pairs.size()), time.spent()), name);
    if (time.over()) return;
    try {
      timer.sample(*first, *second, time);
    } catch (const exec::Error &error) {
      progress.warn(fmt::format("leaving out {}: {}", name, error.what()));
    }
  }
}

} // namespace clcl::train
