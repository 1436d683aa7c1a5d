// Arithmetic intensity from transfer-bound to compute-bound, with the data on the host: clcl
// against the better of a CPU that works in place and a GPU fed through pinned staging.
#include "elementwise.hpp"

#include <algorithm>
#include <cmath>
#include <set>

namespace clcl::bench {
namespace {

// The factor is one, which keeps the sums exact; a compiler cannot know that.
constexpr const char *sweep_source = R"(
  kernel void map(global const float *in, global float *out, float factor, uint loops) {
    float x = in[get_global_id(0)];
    for (uint i = 0; i < loops; i++) x = x * factor + 1;
    out[get_global_id(0)] = x;
  })";

double seconds_at(Elementwise &job, cl_uint loops, const Contender &contender) {
  job.loops = loops;
  return least_seconds(3, contender.run);
}

/// Loop counts from one to where a GPU is compute-bound, most of them near where the two are even.
std::set<cl_uint> loops_around_tie(Elementwise &job, const Contender &cpu, const Contender &gpu) {
  const double transfers = seconds_at(job, 1, gpu);
  cl_uint tie = 1;
  while (tie < 1024 && seconds_at(job, tie, cpu) < transfers) tie += 1 + tie / 5;
  std::set<cl_uint> counts{1, 2048, 32768};
  for (const double multiple : {0.5, 0.75, 1.0, 1.5, 2.0, 6.0})
    counts.insert(std::ceil(tie * multiple));
  return counts;
}

void measure_sweep(const Referee &referee) {
  const std::vector<Device> present = hardware();
  const auto cpu = std::ranges::find_if(present, is_cpu);
  const auto gpu = std::ranges::find_if(present, is_gpu);
  const bool has_cpu = cpu != present.end(), has_gpu = gpu != present.end();
  const std::size_t mebi_floats = has_gpu ? 32 : 1;
  Elementwise job(sweep_source, 1, mebi_floats << 20);
  const auto check = [&] { return job.check([&](float x, float) { return x + job.loops; }); };

  std::vector<Contender> alone;
  if (has_cpu) alone.push_back({"CPU in place", cpu->name, job.in_place({*cpu})});
  if (has_gpu) alone.push_back({"GPU with pinned staging", gpu->name, job.staged(*gpu)});

  const std::vector<Contender> rivals =
      has_gpu ? std::vector{job.pinned(*gpu), job.wrapped()} : std::vector{job.wrapped()};

  std::set<cl_uint> counts{1, 2, 4, 8, 16, 32, 64, 128};
  double cpu_seconds_a_loop = 0;
  if (has_gpu) counts = {1, 8, 64, 512, 2048, 8192, 32768};
  if (has_gpu && has_cpu) {
    counts = loops_around_tie(job, alone[0], alone[1]);
    cpu_seconds_a_loop = seconds_at(job, 64, alone[0]) / 64;
  }

  for (const cl_uint loops : counts) {
    job.loops = loops;
    const bool without_cpu = loops * cpu_seconds_a_loop > 0.5;
    std::vector<Contender> contenders(alone.begin() + without_cpu, alone.end());
    contenders.insert(contenders.end(), rivals.begin(), rivals.end());
    referee.hold({.description = std::to_string(loops) + " multiply-adds on each of " +
                                 std::to_string(mebi_floats) + " Mi floats, host to host" +
                                 (without_cpu ? " (the CPU alone would take over 0.5 s)" : ""),
                  .contenders = contenders,
                  .check = check,
                  .baselines = contenders.size() - rivals.size(),
                  .seconds = 0.5,
                  .parameter = std::to_string(loops)});
  }
}

const Registration sweep("sweep", measure_sweep);

} // namespace
} // namespace clcl::bench
