#include "plan/rounds.hpp"

#include <algorithm>
#include <fmt/core.h>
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
    result.push_back(capacity.window(used_by(touches[s]), sizes[s]));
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
  std::vector<Chunk> pending(chunks.rbegin(), chunks.rend());
  while (!pending.empty()) {
    const auto [groups, device] = pending.back();
    pending.pop_back();
    const Capacity &capacity = capacities[*device];
    const std::vector<Range> needed = windows(touch(facts, division, groups), sizes, capacity);
    if (capacity.holds(needed)) {
      const std::size_t round = next_round[*device]++;
      if (round == rounds.size()) rounds.emplace_back();
      rounds[round].push_back({groups, device});
      continue;
    }
    if (!divisible || groups.count == 1)
      throw std::length_error(too_large(facts, needed, capacity, divisible));
    std::uint64_t middle = groups.first + groups.count / 2;
    if (const std::uint64_t layered = round_up(middle, division.layer()); layered < groups.end())
      middle = layered;
    pending.push_back({{middle, groups.end() - middle}, device});
    pending.push_back({{groups.first, middle - groups.first}, device});
  }
  return rounds;
}

} // namespace clcl::plan
