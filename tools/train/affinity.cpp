#include "train/campaign.hpp"
#include "train/progress.hpp"

#include <fmt/core.h>
#include <set>

namespace clcl::train {
namespace {

/// A kernel grows no further once a device needs this long. The next size could take four times so.
constexpr double seconds_to_stop = 0.04;
constexpr std::uint64_t most_bytes = 200 << 20;

/// The buffers are new, so that no transfer profits from an earlier one, but already allocated.
exec::Time host_to_host(Workbench &bench, const Workload &workload, std::size_t n,
                        const exec::Device &device) {
  const exec::Launch launch = bench.wrapping(workload, n);
  const auto bring_to_host = [&](std::size_t array, bool writes) {
    const exec::Argument &argument = launch.arguments[array];
    exec::run(exec::Loan(argument.storage, argument.range,
                         writes ? exec::Loan::Kind::Update : exec::Loan::Kind::Read));
  };
  // Some drivers allocate a buffer only at its first use.
  for (std::size_t i = 0; i < workload.arrays.size(); ++i) {
    const auto &storage = launch.arguments[i].storage;
    std::array<std::byte, 4> first{};
    std::copy_n(exec::host_address(*storage), first.size(), first.begin());
    const exec::Slab start = exec::contiguous(0, first.size());
    exec::run(exec::Write(storage, start, first.data(), start), {{.device = device.index()}});
    bring_to_host(i, true);
  }
  bench.engine().order().finish();

  const exec::Time start = exec::now();
  Workbench::start(launch, device);
  for (std::size_t i = 0; i < workload.arrays.size(); ++i)
    if (workload.arrays[i].use != Array::Use::In) bring_to_host(i, false);
  return exec::now() - start;
}

Timings repeat_on(Workbench &bench, const Workload &workload, std::size_t n,
                  const exec::Device &device) {
  Timings timings{host_to_host(bench, workload, n, device)};
  for (const Allowance time(0.012); timings.size() < 3 || (timings.size() < 8 && !time.over());)
    timings.push_back(host_to_host(bench, workload, n, device));
  return timings;
}

JobSample sample_job(Workbench &bench, const Workload &workload, std::size_t n) {
  bench.fill(workload, n);
  const plan::JobFacts facts = bench.facts(workload, n);
  return {workload.program,
          {.name = workload.kernel, .counts = facts.kernel.counts},
          n,
          facts.grid,
          facts.work,
          facts.input_bytes,
          facts.output_bytes,
          repeat_on(bench, workload, n, bench.cpu()),
          repeat_on(bench, workload, n, bench.gpu())};
}

} // namespace

// Size by size, so that running out of time costs every kernel its largest samples alike.
void measure_affinity(Workbench &bench, const Campaign &campaign, const Allowance &time,
                      Journal &journal) {
  Progress progress("Timing jobs");
  const std::uint64_t limit = std::min(most_bytes, bench.gpu().info().memory / 4);
  std::set<const Workload *> finished;
  double steps = 0;
  for (const std::size_t n : sizes)
    for (const Workload *workload : campaign.workloads) {
      const std::string name = fmt::format("{} {}", workload->kernel, n);
      const double done = ++steps / double(sizes.size() * campaign.workloads.size());
      progress.show(std::max(done, time.spent()), name);
      if (time.over()) return;
      if (finished.contains(workload) || workload->bytes(n) > limit) continue;
      try {
        const JobSample job = sample_job(bench, *workload, n);
        journal.add(job);
        if (std::max(typical(job.cpu), typical(job.gpu)) > seconds_to_stop)
          finished.insert(workload);
      } catch (const exec::Error &error) {
        progress.warn(fmt::format("leaving out {} and larger: {}", name, error.what()));
        finished.insert(workload);
      }
    }
}

} // namespace clcl::train
