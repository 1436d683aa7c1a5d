#include "job_pool.hpp"

#include "exec/system/host_memory.hpp"

#include <cmath>
#include <map>

namespace clcl::bench {

JobArrays::JobArrays(const JobSpec &spec) : JobSpec(spec), data(workload->arrays.size()) {
  for (std::size_t i = 0; i < size(); i++) {
    data[i] = exec::allocate_host(bytes(i));
    workload->fill(i, n, data[i].get());
  }
}

bool JobArrays::matches(const JobArrays &reference) const {
  std::size_t wrong = 0;
  for (std::size_t i = 0; i < size(); i++) {
    if (!is_output(i)) continue;
    const auto *own = reinterpret_cast<const float *>(data[i].get());
    const auto *expected = reinterpret_cast<const float *>(reference.data[i].get());
    const float shift = bias - reference.bias;
    for (std::size_t k = 0, count = bytes(i) / sizeof(float); k < count; k++)
      wrong += !(std::abs(own[k] - shift - expected[k]) < 0.005F);
  }
  return wrong == 0;
}

std::vector<double> Dispatcher::run(const JobMix &mix) {
  // Shared by all dispatchers, and by size, so that no thread wakes without work.
  static std::map<std::size_t, Team> teams;
  Team &team = teams.try_emplace(threads(mix), threads(mix)).first->second;
  for (const std::size_t index : mix) jobs_[index].bias = std::fmod(jobs_[index].bias + 1, 16.0F);
  prepare(mix);
  turnarounds_.assign(mix.size(), INFINITY);
  start_ = std::chrono::steady_clock::now();
  team.run([&](std::size_t thread) { work(mix, thread); });
  settle();
  return turnarounds_;
}

void Dispatcher::finished(std::size_t position) {
  turnarounds_[position] =
      std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

} // namespace clcl::bench
