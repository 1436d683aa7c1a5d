#pragma once

#include "plan/merge_plan.hpp"

#include <list>
#include <memory>

namespace clcl::plan {

/// The plans of one kernel's latest launches, so that an iterated launch is planned once.
class PlanCache {
public:
  explicit PlanCache(const metadata::Kernel &kernel)
      : parameters_(metadata::dependencies(kernel).of_footprints) {}

  /// The result of `choose_division`. `devices` must be the same in every call.
  Division division(const LaunchFacts &facts, std::size_t devices);
  /// The result of `touch` for all work-groups. Valid until the next call.
  const std::vector<Touch> &whole(const LaunchFacts &facts);
  /// The result of `make_plan`, which is computed only if it is not cached.
  std::shared_ptr<const Plan> plan(const LaunchFacts &facts, const Division &division,
                                   std::span<const Chunk> chunks);
  /// The result of `inner_groups`, which is computed only if it is not cached.
  GroupRange inner(const LaunchFacts &facts, const Division &division, GroupRange groups,
                   std::span<const Region> awaited);

private:
  struct Inner {
    Division division;
    GroupRange groups;
    std::vector<Region> awaited;
    GroupRange inner;
  };
  struct Entry {
    Grid grid;
    std::vector<Binding> bindings;
    std::vector<std::byte> values;
    std::optional<Division> division;
    std::optional<std::vector<Touch>> whole;
    std::list<std::shared_ptr<const Plan>> plans;
    std::list<Inner> inners;
  };
  Entry &entry(const LaunchFacts &facts);

  std::vector<std::uint32_t> parameters_;
  std::list<Entry> entries_; ///< The latest first.
};

} // namespace clcl::plan
