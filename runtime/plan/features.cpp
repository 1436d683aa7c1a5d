#include "plan/features.hpp"

#include <algorithm>
#include <cmath>

namespace clcl::plan {
namespace {

double quotient(double part, double whole) { return whole > 0 ? part / whole : 0; }
double doublings(double size) { return std::log2(std::clamp(size, 1.0, 1e300)); }

Feature feature(std::string_view name, double value) {
  return {name, static_cast<float>(std::clamp(value, -1e30, 1e30))};
}

/// One job's facts as real numbers.
struct Profile {
  explicit Profile(const JobFacts &job)
      : bytes(double(job.input_bytes) + double(job.output_bytes)),
        groups(double(job.grid.groups[0]) * double(job.grid.groups[1]) *
               double(job.grid.groups[2])),
        local(double(job.grid.group_size())), items(groups * local), work(items * job.work) {
    const metadata::Counts &counts = job.kernel.counts;
    const auto share = [&](double count) { return quotient(count, double(counts.instructions)); };
    math = share(double(counts.math_functions));
    compute = math + share(double(counts.int_operations) + double(counts.float_operations) +
                           double(counts.logic_operations));
    memory = share(double(counts.loads) + double(counts.stores) + double(counts.atomic_operations));
    branch = share(double(counts.conditional_branches));
    barrier = share(double(counts.barriers));
  }

  double bytes, groups, local, items, work;
  double math, compute, memory, branch, barrier; ///< Shares of the instructions.
};

} // namespace

JobFacts job_facts(const LaunchFacts &launch, std::span<const Touch> touches,
                   std::uint64_t device_memory) {
  JobFacts job{launch.kernel, launch.grid,
               metadata::estimate_work(launch.kernel, launch.grid, launch.arguments)};
  for (const Touch &touch : touches) {
    job.input_bytes += touch.need.size();
    job.output_bytes += touch.own.size();
  }
  job.device_memory = device_memory;
  return job;
}

std::vector<Feature> affinity_features(const JobFacts &job) {
  const Profile own(job);
  return {feature("compute_ratio", own.compute),
          feature("memory_ratio", own.memory),
          feature("branch_ratio", own.branch),
          feature("barrier_ratio", own.barrier),
          feature("data_size", quotient(own.bytes, double(job.device_memory))),
          feature("global_size", own.items),
          feature("local_size", own.local),
          feature("math_ratio", own.math),
          feature("log_groups", doublings(own.groups)),
          feature("log_item_work", doublings(job.work)),
          feature("log_work", doublings(own.work)),
          feature("log_work_per_byte", doublings(own.work) - doublings(own.bytes))};
}

std::vector<Feature> fusion_features(const JobFacts &first, const JobFacts &second, Mix mix) {
  const Profile a(first), b(second);
  const double weight = quotient(mix.first, mix.period);
  const auto blend = [&](double Profile::*part) {
    return weight * a.*part + (1 - weight) * b.*part;
  };
  const auto share = [&](const Profile &own, double Profile::*part) {
    return quotient(own.*part, a.*part + b.*part);
  };
  return {feature("compute_ratio", blend(&Profile::compute)),
          feature("memory_ratio", blend(&Profile::memory)),
          feature("branch_ratio", blend(&Profile::branch)),
          feature("barrier_ratio", blend(&Profile::barrier)),
          feature("data_size", quotient(a.bytes + b.bytes, double(first.device_memory))),
          feature("first_data_share", share(a, &Profile::bytes)),
          feature("second_data_share", share(b, &Profile::bytes)),
          feature("first_global_share", share(a, &Profile::items)),
          feature("second_global_share", share(b, &Profile::items)),
          feature("first_local_share", share(a, &Profile::local)),
          feature("second_local_share", share(b, &Profile::local)),
          feature("mix_mismatch", std::abs(weight - share(a, &Profile::groups))),
          feature("log_groups", doublings(a.groups + b.groups)),
          feature("log_work", doublings(a.work + b.work)),
          feature("log_longer_item_work", doublings(std::max(first.work, second.work))),
          feature("log_shorter_item_work", doublings(std::min(first.work, second.work)))};
}

} // namespace clcl::plan
