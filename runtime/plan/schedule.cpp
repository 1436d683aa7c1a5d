#include "plan/schedule.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <fmt/core.h>
#include <numeric>
#include <stdexcept>

namespace clcl::plan {
namespace {

/// Whole layers if there are at least `wanted` of them, and single groups otherwise.
std::uint64_t unit_of(const Workload &work, std::uint64_t wanted) {
  return work.groups / work.layer >= wanted ? work.layer : 1;
}

/// The size of each of about `parts` equal chunks.
std::uint64_t part_size(const Workload &work, std::uint64_t parts) {
  return round_up(ceil_div(work.groups, parts), unit_of(work, work.devices));
}

/// Cuts chunks of `size(remaining)` groups. The first `pinned` go to the devices in turn.
template <class Size>
std::vector<Chunk> cut_in_order(const Workload &work, std::size_t pinned, Size size) {
  std::vector<Chunk> chunks;
  for (std::uint64_t at = 0; at < work.groups; at = chunks.back().groups.end()) {
    Chunk chunk{{at, std::min<std::uint64_t>(size(work.groups - at), work.groups - at)}};
    if (chunks.size() < pinned) chunk.device = chunks.size() % work.devices;
    chunks.push_back(chunk);
  }
  return chunks;
}

std::vector<Chunk> cut_evenly(const Workload &work, std::size_t pinned, std::uint64_t size) {
  // Listing more would exhaust the memory of most machines.
  constexpr std::uint64_t most_chunks = 1 << 26;
  if (const std::uint64_t count = ceil_div(work.groups, size); count > most_chunks)
    throw std::invalid_argument(
        fmt::format("the chunk size makes {} chunks, and the limit is {}", count, most_chunks));
  return cut_in_order(work, pinned, [&](std::uint64_t) { return size; });
}

std::vector<Chunk> cut_weighted(const Workload &work, const std::vector<double> &weights) {
  auto waiting = static_cast<std::uint64_t>(
      std::ranges::count_if(weights, [](double weight) { return weight > 0; }));
  const std::uint64_t unit = unit_of(work, waiting);
  const std::uint64_t units = work.groups / unit;
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<Chunk> chunks;
  std::uint64_t at = 0;
  double sum = 0;
  for (std::size_t device = 0; device < weights.size() && at < units; ++device) {
    if (weights[device] == 0) continue;
    sum += weights[device];
    --waiting;
    const auto ideal = static_cast<std::uint64_t>(std::round(sum / total * double(units)));
    const std::uint64_t latest = units > waiting ? units - waiting : 0;
    const std::uint64_t end = waiting == 0 ? units : std::max(at + 1, std::min(ideal, latest));
    chunks.push_back({{at * unit, (end - at) * unit}, device});
    at = end;
  }
  return chunks;
}

Schedule static_schedule(std::uint64_t chunk) {
  if (chunk == 0) return weighted_schedule({});
  return [chunk](const Workload &work) { return cut_evenly(work, SIZE_MAX, chunk); };
}

Schedule dynamic_schedule(std::uint64_t chunk) {
  return [chunk](const Workload &work) {
    return cut_evenly(work, work.devices, chunk != 0 ? chunk : part_size(work, 16 * work.devices));
  };
}

Schedule guided_schedule(std::uint64_t chunk) {
  return [chunk](const Workload &work) {
    const std::uint64_t least = chunk != 0 ? chunk : part_size(work, 64 * work.devices);
    const std::uint64_t unit = chunk != 0 ? 1 : unit_of(work, work.devices);
    return cut_in_order(work, work.devices, [&](std::uint64_t remaining) {
      return std::max(least, round_down(remaining / (2 * work.devices), unit));
    });
  };
}

Schedule automatic_schedule(std::uint64_t chunk) {
  if (chunk != 0) throw std::invalid_argument("the auto schedule takes no chunk size");
  return {};
}

struct NamedSchedule {
  std::string_view name;
  Schedule (*make)(std::uint64_t chunk);
};

constexpr NamedSchedule named_schedules[] = {{"auto", automatic_schedule},
                                             {"static", static_schedule},
                                             {"dynamic", dynamic_schedule},
                                             {"guided", guided_schedule}};

std::uint64_t parse_chunk(std::string_view text) {
  std::uint64_t chunk = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), chunk);
  if (error != std::errc{} || end != text.data() + text.size() || chunk == 0)
    throw std::invalid_argument(
        fmt::format("the chunk size '{}' is not a positive number of work-groups", text));
  return chunk;
}

} // namespace

void check_weights(std::span<const double> weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (!weights.empty() && (!std::isfinite(total) || total <= 0 || std::ranges::min(weights) < 0))
    throw std::invalid_argument("weights must be finite, not negative and not all zero");
}

Schedule weighted_schedule(std::vector<double> weights) {
  check_weights(weights);
  return [weights = std::move(weights)](const Workload &work) {
    if (weights.empty()) return cut_weighted(work, std::vector<double>(work.devices, 1));
    if (weights.size() != work.devices)
      throw std::invalid_argument(
          fmt::format("the schedule has {} weights for {} devices", weights.size(), work.devices));
    return cut_weighted(work, weights);
  };
}

Schedule named_schedule(std::string_view name, std::uint64_t chunk) {
  std::string names;
  for (const NamedSchedule &schedule : named_schedules) {
    if (schedule.name == name) return schedule.make(chunk);
    names.append(names.empty() ? "" : ", ").append(schedule.name);
  }
  throw std::invalid_argument(fmt::format("unknown schedule '{}'; there are {}", name, names));
}

Schedule parse_schedule(std::string_view text) {
  const std::size_t comma = text.find(',');
  return named_schedule(text.substr(0, comma),
                        comma == text.npos ? 0 : parse_chunk(text.substr(comma + 1)));
}

std::vector<Chunk> cut(const Schedule &schedule, const Workload &workload) {
  std::vector<Chunk> chunks = schedule(workload);
  std::erase_if(chunks, [](const Chunk &chunk) { return chunk.groups.count == 0; });
  std::uint64_t covered = 0;
  for (const Chunk &chunk : chunks) {
    if (chunk.device && *chunk.device >= workload.devices)
      throw std::invalid_argument(fmt::format("the schedule names device {}, but there are only {}",
                                              *chunk.device, workload.devices));
    if (chunk.groups.first != covered)
      throw std::invalid_argument(
          fmt::format("the schedule has a chunk at work-group {} where {} is next",
                      chunk.groups.first, covered));
    if (chunk.groups.count > workload.groups - covered)
      throw std::invalid_argument(fmt::format(
          "the schedule's chunks hold more than the launch's {} work-groups", workload.groups));
    covered += chunk.groups.count;
  }
  if (covered != workload.groups)
    throw std::invalid_argument(fmt::format(
        "the schedule's chunks hold {} of the launch's {} work-groups", covered, workload.groups));
  return chunks;
}

} // namespace clcl::plan
