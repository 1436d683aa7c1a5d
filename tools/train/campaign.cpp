#include "train/campaign.hpp"

#include "exec/jobs/fusion.hpp"
#include "exec/system/text.hpp"

#include <fmt/core.h>
#include <random>

namespace clcl::train {
namespace {

/// PoCL compiles a kernel once more for a range with this many items in some dimension.
constexpr std::size_t wide_range = 65535;

void compile_kernel(Workbench &bench, const Workload &workload) {
  const auto run = [&](std::size_t n) {
    bench.fill(workload, n);
    const exec::Launch launch = bench.wrapping(workload, n);
    for (const exec::Device *device : {&bench.cpu(), &bench.gpu()})
      if (device->info().type == CL_DEVICE_TYPE_CPU) Workbench::start(launch, *device);
    bench.engine().order().finish();
  };
  run(sizes[0]);
  const auto *wide = std::ranges::find_if(
      sizes, [&](std::size_t n) { return std::ranges::max(workload.global(n)) >= wide_range; });
  if (wide != sizes.end()) run(*wide);
}

} // namespace

Campaign::Campaign(const std::vector<std::string> &programs, std::size_t most_pairs) {
  std::vector<std::string> known;
  for (const Workload &workload : training_set()) {
    if (known.empty() || known.back() != workload.program) known.push_back(workload.program);
    if (programs.empty() || std::ranges::count(programs, workload.program) != 0)
      workloads.push_back(&workload);
  }
  for (const std::string &name : programs)
    if (std::ranges::count(known, name) == 0)
      throw std::runtime_error(
          fmt::format("there is no program '{}'; there are {}", name, exec::join(known, ", ")));

  std::mt19937 random(1);
  for (const Workload *first : workloads)
    for (const Workload *second : workloads)
      if (first->program < second->program)
        pairs.push_back(random() % 2 == 0 ? std::pair(first, second) : std::pair(second, first));
  if (pairs.empty()) throw std::runtime_error("validation needs two programs or more");
  std::ranges::shuffle(pairs, random);
  pairs.resize(std::min(pairs.size(), most_pairs));
}

void compile_part(Workbench &bench, const Campaign &campaign, std::size_t part, std::size_t parts,
                  const Allowance &time) {
  const std::size_t kernels = campaign.workloads.size();
  for (std::size_t i = part; i < kernels + campaign.pairs.size() && !time.over(); i += parts) try {
      if (i < kernels) {
        compile_kernel(bench, *campaign.workloads[i]);
        continue;
      }
      const auto [first, second] = campaign.pairs[i - kernels];
      bench.engine().fusions().find(*bench.kernel(*first), *bench.kernel(*second), bench.gpu(),
                                    true);
    } catch (const exec::Error &) {
      // The measuring process meets the same failure, and reports it.
    }
}

} // namespace clcl::train
