// C loops under `#pragma omp target spread`, beside the same work in hand-written OpenCL.
#include "elementwise.hpp"
#include "spread_loops.h"

#include <algorithm>
#include <numeric>

namespace clcl::bench {
namespace {

constexpr const char *unspread_triad = R"(
  kernel void map(global const float *b, global const float *c, global float *a, float factor,
                  uint loops) {
    size_t i = get_global_id(0);
    a[i] = b[i] + 3 * c[i];
  })";

constexpr const char *unspread_mix = R"(
  kernel void mix_all(global uint *out, uint rounds) {
    uint value = get_global_id(0);
    for (uint round = 0; round < rounds; round++) value = (value ^ value >> 13) * 2654435761U + 1;
    out[get_global_id(0)] = value;
  })";

constexpr long swept_chunks[] = {25'000, 62'500, 250'000, 2'500'000};

void spread_triad(const Referee &referee, const Device &best) {
  const std::vector<Device> all = devices();
  const auto number = int(std::ranges::find(all, best.id, &Device::id) - all.begin());
  Elementwise job(unspread_triad, 2, 10 << 20);
  Contest contest{.description = "a = b + 3 c on 10 Mi floats, host to host",
                  .contenders = {{"plain OpenCL", best.name, job.plain(job.build(best))}},
                  .check = [&] { return job.check([](float b, float c) { return b + 3 * c; }); },
                  .warm_ups = 2,
                  .seconds = 2,
                  .parameter = "triad"};
  auto &contenders = contest.contenders;
  if (is_gpu(best))
    contenders.push_back({"by hand, pinned staging", best.name, job.staged(best)});
  else
    contenders.push_back({"by hand, in place", best.name, job.in_place({best})});
  contenders.push_back({"spread, static", best.name,
                        job.call([=](auto... arrays) { triad_on_one(arrays..., number); })});
  for (const long chunk : swept_chunks)
    contenders.push_back(
        {"spread, static," + std::to_string(chunk), best.name,
         job.call([=](auto... arrays) { triad_on_one_in_chunks(arrays..., number, chunk); })});
  if (all.size() > 1)
    for (const long chunk : swept_chunks)
      contenders.push_back({"spread over all, static," + std::to_string(chunk), describe(all),
                            job.call([=](auto... arrays) { triad_on_all(arrays..., chunk); })});
  referee.hold(contest);
}

void spread_mix(const Referee &referee, const Device &best) {
  constexpr std::size_t size = 1 << 18, bytes = size * sizeof(unsigned), stride = 16381;
  std::vector<unsigned> out(size);
  const test::PlainProgram plain(plain_handle(best), unspread_mix, distinct_option());
  const cl::Buffer buffer(plain.context, CL_MEM_WRITE_ONLY, bytes);
  cl::Kernel kernel(plain.program, "mix_all");
  const auto by_hand = [&](std::size_t count) {
    kernel.setArg(0, buffer);
    kernel.setArg(1, cl_uint(count));
    plain.queue.enqueueNDRangeKernel(kernel, cl::NullRange, size, 256);
    plain.queue.enqueueReadBuffer(buffer, CL_TRUE, 0, bytes, out.data());
  };
  by_hand(1);
  const auto rounds = unsigned(1 + pace(by_hand) * (is_gpu(best) ? 0.02 : 0.1));
  const std::vector<Device> all = devices();
  Contest contest{.description = "a compute-bound loop of 256 Ki iterations, host to host",
                  .contenders = {{"plain OpenCL", best.name, [&] { by_hand(rounds); }}},
                  .check =
                      [&] {
                        bool right = true;
                        for (std::size_t i = 0; i < size; i += stride)
                          right = right && out[i] == mixed(i, rounds);
                        std::ranges::fill(out, 0);
                        return right;
                      },
                  .warm_ups = 3,
                  .seconds = is_gpu(best) ? 1.0 : 4.0,
                  .parameter = "compute"};
  const auto add = [&](const char *method, auto *loop) {
    contest.contenders.push_back(
        {method, describe(all), [&, loop] { loop(out.data(), size, rounds); }});
  };
  // Beside a far slower device, its first chunk alone would take seconds.
  if (std::ranges::all_of(all, [&](const Device &device) { return device.name == best.name; })) {
    add("spread, static", mix_static);
    add("spread, dynamic", mix_dynamic);
  }
  add("spread, auto", mix_auto);
  referee.hold(contest);
}

const Registration spread_loops("spread", [](const Referee &referee) {
  const std::vector<Device> present = hardware();
  const auto gpu = std::ranges::find_if(present, is_gpu);
  const Device &best = gpu != present.end() ? *gpu : present[0];
  spread_triad(referee, best);
  spread_mix(referee, best);
});

} // namespace
} // namespace clcl::bench
