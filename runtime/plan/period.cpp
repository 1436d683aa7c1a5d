#include "plan/period.hpp"

#include <algorithm>
#include <unordered_map>

namespace clcl::plan {

std::size_t Journal::period(std::size_t known) const {
  constexpr std::size_t least_evidence = 4, sample = 32;
  const std::size_t kept = std::min<std::uint64_t>(count_, keys_.size());
  struct Sightings {
    std::size_t latest, earliest, longest_gap = 0;
  };
  std::unordered_map<std::uint64_t, Sightings> seen;
  for (std::size_t age = 0; age < kept; ++age) {
    Sightings &key = seen.try_emplace(back(age), age, age).first->second;
    key.longest_gap = std::max(key.longest_gap, age - key.earliest);
    key.earliest = age;
  }
  // A command that is overdue belongs to an earlier phase of the program.
  std::size_t gap = 1;
  for (const auto &[key, sightings] : seen)
    if (sightings.latest < sightings.longest_gap) gap = std::max(gap, sightings.longest_gap);

  for (const std::size_t least : {gap, std::size_t(1)}) {
    if (least != gap && known != 0) break;
    for (std::size_t period = least; std::max(2 * period, least_evidence) <= kept; ++period) {
      std::size_t age = period;
      const std::size_t end = std::max(2 * period, least_evidence);
      while (age < end && back(age) == back(age - period)) ++age;
      if (age == end) return period;
    }
  }
  if (known != 0) return known;
  return kept >= 2 * sample ? sample : 0;
}

} // namespace clcl::plan
