#include "plan/rounds.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <numeric>
#include <stdexcept>

namespace clcl::plan {
namespace {

Range used_by(const Touch &touch) { return cover(touch.need.hull(), touch.own.hull()); }

std::string too_large(const LaunchFacts &facts, std::span<const Range> needed,
                      const Capacity &capacity, bool divisible) {
  std::uint64_t total = 0;
  for (const Range &window : needed) total += window.size();
  const std::size_t storage = std::ranges::max_element(needed, {}, &Range::size) - needed.begin();
  const Binding &binding = *std::ranges::find(facts.bindings, storage, &Binding::storage);
  return fmt::format(
      "kernel '{}' does not fit a device with {} bytes of memory{}: {} may touch {} "
      "bytes, {} of them in '{}'",
      facts.kernel.name, capacity.total,
      capacity.largest < capacity.total ? fmt::format(" and {} in one buffer", capacity.largest)
                                        : "",
      divisible ? "a single work-group"
                : fmt::format("it cannot be split ({}) and", facts.kernel.reason.value_or("")),
      total, needed[storage].size(), facts.kernel.parameters[binding.parameter].name);
}

/// For `groups` that do not fit, though the first alone does. It ends with a layer if it can.
template <class Fits> GroupRange longest_start(GroupRange groups, std::uint64_t layer, Fits fits) {
  std::uint64_t fitting = 1;
  for (std::uint64_t too_many = groups.count; too_many - fitting > 1;) {
    const std::uint64_t count = std::midpoint(fitting, too_many);
    (fits({groups.first, count}) ? fitting : too_many) = count;
  }
  const std::uint64_t end = round_down(groups.first + fitting, layer);
  if (end > groups.first && fits({groups.first, end - groups.first})) fitting = end - groups.first;
  return {groups.first, fitting};
}

} // namespace

Range Capacity::window(Range used, std::uint64_t size) const {
  if (used.empty()) return {0, std::min(size, alignment)};
  return {round_down(used.begin, alignment), std::min(size, round_up(used.end, alignment))};
}

bool Capacity::holds(std::span<const Range> windows) const {
  std::uint64_t sum = 0;
  for (const Range &window : windows) {
    if (window.size() > largest) return false;
    sum += window.size();
  }
  return sum <= total;
}

Range cover(Range a, Range b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

std::vector<Range> windows(std::span<const Touch> touches, std::span<const std::uint64_t> sizes,
                           const Capacity &capacity) {
  std::vector<Range> result;
  result.reserve(touches.size());
  for (std::size_t s = 0; s < touches.size(); ++s)
    result.push_back(touches[s].indivisible ? Range{0, sizes[s]}
                                            : capacity.window(used_by(touches[s]), sizes[s]));
  return result;
}

Division choose_compact_division(const LaunchFacts &facts) {
  Division best(facts.grid.groups, 2);
  std::uint64_t least = UINT64_MAX;
  for (unsigned d = 3; d-- > 0;) {
    if (facts.grid.groups[d] == 1) continue;
    const Division division(facts.grid.groups, d);
    const GroupRange middle{facts.grid.groups[d] / 2 * division.layer(), division.layer()};
    std::uint64_t bytes = 0;
    for (const Touch &one : touch(facts, division, middle)) bytes += used_by(one).size();
    if (bytes < least) best = division, least = bytes;
  }
  return best;
}

std::vector<Round> cut_into_rounds(const LaunchFacts &facts, const Division &division,
                                   std::span<const Chunk> chunks, bool divisible,
                                   std::span<const std::uint64_t> sizes,
                                   std::span<const Capacity> capacities) {
  std::vector<Round> rounds;
  std::vector<std::size_t> next_round(capacities.size());
  for (const auto &[groups, device] : chunks) {
    const Capacity &capacity = capacities[*device];
    const auto needed = [&](GroupRange part) {
      return windows(touch(facts, division, part), sizes, capacity);
    };
    const auto fits = [&](GroupRange part) { return capacity.holds(needed(part)); };
    for (GroupRange rest = groups; rest.count != 0;) {
      GroupRange part = rest;
      if (!fits(part)) {
        if (divisible) part.count = 1;
        if (!fits(part))
          throw std::length_error(too_large(facts, needed(part), capacity, divisible));
        part = longest_start(rest, division.layer(), fits);
      }
      const std::size_t round = next_round[*device]++;
      if (round == rounds.size()) rounds.emplace_back();
      rounds[round].push_back({part, device});
      rest = {part.end(), rest.count - part.count};
    }
  }
  return rounds;
}

} // namespace clcl::plan
