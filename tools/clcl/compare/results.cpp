#include "clcl/compare/results.hpp"

#include <algorithm>

namespace clcl::compare {
namespace {

std::vector<const Run *> by_time(const Series &series) {
  std::vector<const Run *> sorted;
  sorted.reserve(series.runs.size());
  for (const Run &run : series.runs) sorted.push_back(&run);
  std::ranges::sort(sorted, {}, &Run::time);
  return sorted;
}

Gain gain_between(const Series &without, const Series &with) {
  return {without.median() - with.median(), judge(without, with)};
}

/// Whether an ablation ran, and ended as the runs with all features did.
bool is_sound(const Ablation &ablation, const Side &clcl) {
  const auto usual = [known = clcl.statuses()](const Run &run) {
    return known.contains(run.status);
  };
  return !ablation.warm.runs.empty() && std::ranges::all_of(ablation.warm.runs, usual);
}

} // namespace

exec::Time Series::median() const {
  return (typical().time + by_time(*this)[runs.size() / 2]->time) / 2;
}
exec::Time Series::least() const { return by_time(*this).front()->time; }
exec::Time Series::most() const { return by_time(*this).back()->time; }
const Run &Series::typical() const { return *by_time(*this)[(runs.size() - 1) / 2]; }

exec::Interval Series::spread() const {
  const std::vector<const Run *> sorted = by_time(*this);
  const std::size_t outliers = (std::max<std::size_t>(runs.size(), 3) - 3) / 4;
  return {sorted[outliers]->time, sorted[runs.size() - 1 - outliers]->time};
}

std::set<int> Side::statuses() const {
  std::set<int> all;
  for (const Series *series : {&cold, &settling, &warm})
    for (const Run &run : series->runs) all.insert(run.status);
  return all;
}

Outcome judge(const Series &baseline, const Series &candidate) {
  if (baseline.runs.size() < 2 || candidate.runs.size() < 2) return Outcome::Unknown;
  const exec::Interval old = baseline.spread(), own = candidate.spread();
  const exec::Time noise = std::max((old.duration() + own.duration()) / 2, baseline.median() / 50);
  if (std::abs(baseline.median() - candidate.median()) <= noise) return Outcome::Same;
  if (own.end < old.start) return Outcome::Faster;
  return own.start > old.end ? Outcome::Slower : Outcome::Same;
}

bool played_a_part(Feature feature, const Run &run) {
  constexpr std::uint64_t few_bytes = 1 << 20;
  const exec::Recording &report = run.report;
  const exec::KernelRecord all = report.all_kernels();
  switch (feature) {
  case Feature::Specializing: return all.specialized_launches != 0;
  case Feature::Splitting: return std::ranges::count(all.groups, 0) + 1 < std::ssize(all.groups);
  case Feature::Transfers:
    return report.untimed_bytes >= few_bytes ||
           (report.bytes_moved >= few_bytes && report.transfer_time >= run.time / 100);
  }
  return false;
}

bool Results::same_status() const { return comparable() && plain.statuses().size() == 1; }

bool Results::succeeded() const {
  return same_status() && plain.statuses().contains(0) &&
         (!verified || verified->all_kernels().mismatches == 0);
}

std::optional<Gain> Results::gain(Feature feature) const {
  const Series *with = &clcl.warm;
  for (const Ablation &ablation : ablations) {
    if (!has_verdict() || !is_sound(ablation, clcl)) break;
    if (ablation.feature == feature) return gain_between(ablation.warm, *with);
    with = &ablation.warm;
  }
  return std::nullopt;
}

Gain Results::remaining_gain() const {
  const Series *last = &clcl.warm;
  for (const Ablation &ablation : ablations)
    if (gain(ablation.feature)) last = &ablation.warm;
  return gain_between(plain.warm, *last);
}

std::vector<const exec::KernelRecord *> Results::unsplit_kernels() const {
  std::vector<const exec::KernelRecord *> kernels;
  for (const exec::KernelRecord &kernel : report().kernels)
    if (kernel.split_launches < kernel.launches) kernels.push_back(&kernel);
  std::ranges::stable_sort(kernels, std::greater{}, &exec::KernelRecord::estimated_time);
  return kernels;
}

} // namespace clcl::compare
