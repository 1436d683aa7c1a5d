#include "plan/plan_cache.hpp"

#include "plan/edges.hpp"

#include <algorithm>

namespace clcl::plan {
namespace {

constexpr std::size_t most_entries = 8;
constexpr std::size_t most_plans = 16;
constexpr std::size_t most_inners = 64;

/// Moves the element that `matches` to the front of `list`, or puts `make()` there.
template <class T, class Matches, class Make>
T &most_recent(std::list<T> &list, std::size_t limit, Matches matches, Make make) {
  if (const auto found = std::ranges::find_if(list, matches); found != list.end())
    list.splice(list.begin(), list, found);
  else
    list.push_front(make());
  if (list.size() > limit) list.pop_back();
  return list.front();
}

} // namespace

PlanCache::Entry &PlanCache::entry(const LaunchFacts &facts) {
  std::vector<std::byte> values;
  for (const std::uint32_t parameter : parameters_)
    std::ranges::copy(facts.arguments[parameter].value, std::back_inserter(values));
  for (const metadata::Argument &argument : facts.arguments)
    if (const std::uint64_t serial = argument.table ? argument.table->serial() : 0; serial != 0)
      std::ranges::copy(std::as_bytes(std::span(&serial, 1)), std::back_inserter(values));
  return most_recent(
      entries_, most_entries,
      [&](const Entry &entry) {
        return entry.grid == facts.grid && entry.values == values &&
               std::ranges::equal(entry.bindings, facts.bindings);
      },
      [&] {
        return Entry{facts.grid, {facts.bindings.begin(), facts.bindings.end()}, values};
      });
}

Division PlanCache::division(const LaunchFacts &facts, std::size_t devices) {
  std::optional<Division> &division = entry(facts).division;
  if (!division) division = choose_division(facts, devices);
  return *division;
}

const std::vector<Touch> &PlanCache::whole(const LaunchFacts &facts) {
  std::optional<std::vector<Touch>> &touches = entry(facts).whole;
  if (const Division division(facts.grid.groups, 2); !touches)
    touches = touch(facts, division, division.all());
  return *touches;
}

std::shared_ptr<const Plan> PlanCache::plan(const LaunchFacts &facts, const Division &division,
                                            std::span<const Chunk> chunks) {
  return most_recent(
      entry(facts).plans, most_plans,
      [&](const auto &plan) {
        return plan->division == division &&
               std::ranges::equal(plan->pieces, chunks, {}, &Piece::chunk);
      },
      [&] { return std::make_shared<const Plan>(make_plan(facts, division, chunks)); });
}

GroupRange PlanCache::inner(const LaunchFacts &facts, const Division &division, GroupRange groups,
                            std::span<const Region> awaited) {
  const auto matches = [&](const Inner &known) {
    return known.groups == groups && known.division == division &&
           std::ranges::equal(known.awaited, awaited);
  };
  return most_recent(entry(facts).inners, most_inners, matches,
                     [&] {
                       return Inner{division,
                                    groups,
                                    {awaited.begin(), awaited.end()},
                                    inner_groups(facts, division, groups, awaited)};
                     })
      .inner;
}

} // namespace clcl::plan
