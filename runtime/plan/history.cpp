#include "plan/history.hpp"

#include "plan/tuning.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <fmt/core.h>

namespace clcl::plan {

std::string list_of(DeviceSet devices) {
  std::string text;
  for (; devices != 0; devices &= devices - 1) {
    const char *separator = text.empty() ? "" : std::has_single_bit(devices) ? " and " : ", ";
    text += fmt::format("{}{}", separator, std::countr_zero(devices));
  }
  return text;
}

void Estimate::add(double sample) {
  constexpr std::uint32_t cold_samples = 2;
  constexpr double outlier = 1.5;
  if (!std::isfinite(sample) || sample <= 0) return;
  const bool high = samples != 0 && sample > outlier * value;
  if (high && rejected < most_rejected) {
    ++rejected;
  } else {
    if (samples == 0 || high || sample < value / outlier)
      value = sample;
    else if (samples < cold_samples)
      value = std::min(value, sample);
    else
      value += (sample - value) / 4;
    rejected = 0;
  }
  samples = std::min(samples + 1, 1000U);
}

Shape Shape::of(double items, double work, std::uint64_t group_size) {
  const auto half_octaves = [](double value) { return std::ilogb(value * value); };
  return {half_octaves(items), half_octaves(work), group_size};
}

double Timings::correction(DeviceSet devices) const {
  const auto found = corrections.find(devices);
  if (found == corrections.end() || !found->second) return 1;
  return found->second.samples < 2 ? std::min(1.0, found->second.value) : found->second.value;
}

void Timings::note_decision(DeviceSet chosen, std::size_t primary) {
  const bool all = ++decisions % tuning.decisions_between_retries == 0;
  if (!all && decisions != tuning.decisions_before_first_retry) return;
  if (all) seconds = 0;
  std::erase_if(corrections,
                [&](const auto &entry) { return entry.first != chosen && entry.second.value > 1; });
  for (std::size_t device = 0; device < alone.size(); ++device) {
    const bool left_out = (chosen >> device & 1) == 0;
    if (all && left_out && device != primary) alone[device] = beside[device] = {};
    if (alone[device] && std::has_single_bit(chosen)) beside[device] = {};
  }
}

Timings &KernelHistory::timings(const Shape &shape) {
  if (const auto found = shapes_.find(shape); found != shapes_.end()) return found->second;
  Timings fresh{std::vector<Estimate>(devices_), std::vector<Estimate>(devices_)};
  int nearest = 3;
  for (const auto &[other, timings] : shapes_) {
    const int distance = std::abs(other.items - shape.items) + std::abs(other.work - shape.work);
    if (other.group_size != shape.group_size || distance >= nearest) continue;
    nearest = distance;
    fresh.alone = timings.alone;
    fresh.beside = timings.beside;
  }
  for (auto *estimates : {&fresh.alone, &fresh.beside})
    for (Estimate &estimate : *estimates) {
      estimate.samples = std::min(estimate.samples, 1U);
      estimate.doubt();
    }
  return shapes_.emplace(shape, std::move(fresh)).first->second;
}

} // namespace clcl::plan
