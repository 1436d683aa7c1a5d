// A kernel whose time is all in moving data.
#include "compound.hpp"
#include "elementwise.hpp"

#include <algorithm>
#include <iterator>

namespace clcl::bench {
namespace {

constexpr const char *triad_source = R"(
  kernel void map(global const float *b, global const float *c, global float *a, float factor,
                  uint loops) {
    size_t i = get_global_id(0);
    a[i] = b[i] + factor * c[i];
  })";

void measure_triad(const Referee &referee) {
  const std::vector<Device> present = hardware();
  const auto gpu = std::ranges::find_if(present, is_gpu);
  const Device &best = gpu != present.end() ? *gpu : present[0];
  std::vector<Device> cpus;
  std::ranges::copy_if(present, std::back_inserter(cpus), [&](const Device &device) {
    return is_cpu(device) && (cpus.empty() || device.name == cpus[0].name);
  });

  Elementwise job(triad_source, 2, 64 << 20);
  job.factor = 3;
  Contest contest{"a = b + 3 c on 64 Mi floats, host to host",
                  {{"plain OpenCL", best.name, job.plain(job.build(best))}},
                  [&] { return job.check([](float b, float c) { return b + 3 * c; }); }};
  if (gpu != present.end()) {
    contest.contenders.push_back({"by hand, pinned staging", gpu->name, job.staged(*gpu)});
    contest.contenders.push_back(job.pinned(*gpu));
  }
  if (!cpus.empty())
    contest.contenders.push_back({"by hand, in place", describe(cpus), job.in_place(cpus)});

  const ReportFile report;
  std::function<void()> unmodified = job.plain(on_compound_device(job.source(), report.request()));
  contest.contenders.push_back(
      {"clcl, unmodified program", describe(devices()), std::ref(unmodified), [&](const Outcome &) {
         unmodified = nullptr;
         return describe_shares(report.read());
       }});
  contest.contenders.push_back(job.wrapped());
  referee.hold(contest);
}

const Registration triad("triad", measure_triad);

} // namespace
} // namespace clcl::bench
