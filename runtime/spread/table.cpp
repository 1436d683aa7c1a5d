#include "spread/table.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace clcl::spread {
namespace {

/// Past this many loops, another waits for the oldest.
constexpr std::size_t most_loops = 32;
constexpr std::uint64_t least_margin = 64 << 10;

/// With room for the halos of later loops, which can then share the storage without waiting.
Span with_margins(Span span) {
  const std::uint64_t margin = std::min(least_margin + span.size() / 16, span.begin / 2);
  return {plan::round_down(span.begin - margin, 128), span.end + margin};
}

} // namespace

Mapping *Table::region_of(const Variable &variable) const {
  Mapping *found = nullptr;
  for (const auto &mapping : mappings_) {
    if (mapping->regions == 0) continue;
    if (std::ranges::count(mapping->bases, variable.base) != 0) return mapping.get();
    if (overlap(mapping->used, {variable.base, variable.base + 1})) found = mapping.get();
  }
  return found;
}

Span Table::resident_hull(const Variable &variable) const {
  Span hull;
  if (const Mapping *found = region_of(variable))
    for (const auto &mapping : mappings_)
      if (std::ranges::find_first_of(mapping->bases, found->bases) != mapping->bases.end())
        hull = plan::cover(hull, mapping->used);
  return hull;
}

std::shared_ptr<Mapping> Table::overlapping(Span span, bool resident) const {
  const auto found = std::ranges::find_if(mappings_, [&](const auto &mapping) {
    return (mapping->regions != 0) == resident && overlap(mapping->used, span);
  });
  return found != mappings_.end() ? *found : nullptr;
}

std::vector<std::size_t> Table::devices_of(const Variable &variable) {
  const Lock lock(mutex_);
  const Mapping *mapping = region_of(variable);
  return mapping != nullptr ? mapping->devices : std::vector<std::size_t>();
}

Span Table::place_in_regions(Loop &loop) {
  for (Array &array : loop.arrays()) {
    array.hull = array.required;
    array.mapping = overlapping(array.required, true);
    if (!array.mapping) continue;
    Mapping &mapping = *array.mapping;
    const auto writes_it = [&](const Array &other) {
      return other.writes && overlap(other.required, array.required);
    };
    if (!covers(mapping.used, array.required) && array.inferred() &&
        std::ranges::none_of(loop.arrays(), writes_it)) {
      if (const Span busy = copy_for(array); !busy.empty()) return busy;
      continue;
    }
    if (!covers(mapping.used, array.required))
      throw std::invalid_argument(
          fmt::format("the loop needs {}, but the data region at {}:{} has only {}",
                      array.spell(array.required), mapping.site.file, mapping.site.line,
                      array.spell(mapping.used)));
    array.hull = plan::cover(array.required, common(array.wanted, array.inner(mapping.used)));
    const bool separate = array.writes && !mapping.returns_all();
    if (separate && mapping.is_open() && !mapping.separate()) {
      if (!users(mapping).empty()) return mapping.used;
      mapping.close(spares_);
    }
    if (!mapping.is_open()) mapping.open(spares_, separate);
  }
  return {};
}

Span Table::copy_for(Array &array) {
  for (const auto &mapping : mappings_) {
    if (!overlap(mapping->used, array.hull)) continue;
    if (!users(*mapping).empty()) return mapping->used;
    mapping->fetch(common(mapping->used, array.hull));
  }
  array.mapping = std::make_shared<Mapping>(array.hull, array.hull);
  array.mapping->open(spares_, true);
  return {};
}

std::vector<Table::Group> Table::groups_of(Loop &loop) {
  std::vector<Array *> arrays;
  for (Array &array : loop.arrays())
    if (!array.mapping && !array.hull.empty()) arrays.push_back(&array);
  std::ranges::sort(arrays, {}, [](const Array *array) { return array->hull.begin; });
  std::vector<Group> groups;
  for (Array *array : arrays) {
    if (groups.empty() || !overlap(groups.back().span, array->hull)) groups.emplace_back();
    Group &group = groups.back();
    group.span = plan::cover(group.span, array->hull);
    group.arrays.push_back(array);
    group.guessed = group.guessed || array->guessed;
    if ((array->direction & ClclSpreadFrom) != 0) group.returns |= array->hull;
  }
  for (Group &group : groups)
    group.separate = group.guessed || std::ranges::any_of(group.arrays, [&](const Array *array) {
                       return array->writes && !group.returns.contains(array->hull);
                     });
  return groups;
}

void Table::attach(const Group &group, const Loop &loop) {
  std::shared_ptr<Mapping> mapping = overlapping(group.span, false);
  if (!mapping) {
    Span extent = group.span;
    for (const Array *array : group.arrays)
      extent.begin = plan::round_down(extent.begin, loop.kernel().use(array->parameter).alignment);
    mapping = std::make_shared<Mapping>(
        loop.nowait() && !group.separate ? with_margins(extent) : extent, group.span);
    mapping->returns = group.returns;
    mapping->guessed = group.guessed && !group.returns.empty();
    mapping->open(spares_, group.separate);
    mappings_.push_back(mapping);
  }
  mapping->used = plan::cover(mapping->used, group.span);
  for (Array *array : group.arrays) array->mapping = mapping;
}

Span Table::try_to_attach(Loop &loop) {
  loop.check_guesses();
  if (const Span busy = place_in_regions(loop); !busy.empty()) return busy;
  const std::vector<Group> groups = groups_of(loop);
  for (const Group &group : groups) {
    std::size_t count = 0;
    for (const auto &mapping : mappings_)
      if (overlap(mapping->used, group.span) &&
          (++count > 1 || group.separate || mapping->separate() ||
           !covers(mapping->extent, group.span)))
        return group.span;
  }
  for (const Group &group : groups) attach(group, loop);
  return {};
}

void Table::run(const std::shared_ptr<Loop> &loop, bool after_all) {
  Lock lock(mutex_);
  while (uses_.size() >= most_loops) retire(uses_.front(), false);
  const std::vector<Use> earlier = after_all ? uses_ : std::vector<Use>();
  loop->survey([&](const Variable &variable) REQUIRES(mutex_) { return resident_hull(variable); });
  for (Span busy = try_to_attach(*loop); !busy.empty(); busy = try_to_attach(*loop)) settle(busy);

  const bool whole = !loop->nowait() && loop->fits_one_launch() &&
                     std::ranges::all_of(loop->arrays(), [&](const Array &array) REQUIRES(mutex_) {
                       return !array.mapping || users(*array.mapping).empty();
                     });
  for (const Array &array : loop->arrays()) {
    if (!array.mapping || !array.writes) continue;
    array.mapping->written = true;
    array.mapping->expect_reads(!whole);
  }
  std::promise<void> over;
  const Use use{loop, whole ? over.get_future().share() : loop->start_chunks()};
  uses_.push_back(use);
  if (loop->nowait()) return;
  if (whole) {
    lock.unlock();
    try {
      loop->run_whole();
      over.set_value();
    } catch (const std::exception &error) {
      over.set_exception(std::make_exception_ptr(Fault(loop->site(), error.what())));
    }
    lock.lock();
  }
  retire(use, true);
  for (const Use &other : earlier) retire(other, true);
}

std::vector<Span> Table::users(const Mapping &mapping) const {
  std::vector<Span> spans;
  for (const Use &use : uses_)
    for (const Array &array : use.loop->arrays())
      if (array.mapping.get() == &mapping) spans.push_back(array.hull);
  return spans;
}

void Table::retire(Use use, bool fetch) {
  mutex_.unlock();
  use.over.wait();
  mutex_.lock();
  use.over.get();
  if (std::erase_if(uses_, [&](const Use &other) { return other.loop == use.loop; }) == 0) return;
  try {
    for (const Array &array : use.loop->arrays()) {
      if (!array.mapping || array.mapping->regions != 0 || !array.mapping->is_open()) continue;
      const std::vector<Span> others = users(*array.mapping);
      if (others.empty()) {
        drop(array.mapping);
        continue;
      }
      if (fetch) array.mapping->fetch(array.hull);
      plan::Region unused = array.hull;
      for (const Span span : others) unused -= span;
      array.mapping->forget(unused);
    }
  } catch (const std::exception &error) {
    throw Fault(use.loop->site(), error.what());
  }
}

void Table::drop(const std::shared_ptr<Mapping> &mapping) {
  std::erase(mappings_, mapping);
  mapping->close(spares_);
}

void Table::settle(Span span) {
  const auto concerned = [&](const Use &use) {
    return std::ranges::any_of(use.loop->arrays(), [&](const Array &array) {
      return array.mapping && overlap(array.mapping->used, span);
    });
  };
  for (auto use = std::ranges::find_if(uses_, concerned); use != uses_.end();
       use = std::ranges::find_if(uses_, concerned))
    retire(*use, false);
}

void Table::wait() {
  Lock lock(mutex_);
  const std::vector<Use> so_far = uses_;
  // Fetching waits for whatever else writes the array, so it is best done last.
  lock.unlock();
  for (const Use &use : so_far) use.over.get();
  lock.lock();
  for (const Use &use : so_far) retire(use, true);
}

void Table::fetch(Span span) {
  Lock lock(mutex_);
  const auto writes_it = [&](const Use &use) {
    return std::ranges::any_of(use.loop->arrays(), [&](const Array &array) {
      return array.writes && overlap(array.hull, span);
    });
  };
  for (auto use = std::ranges::find_if(uses_, writes_it); use != uses_.end();
       use = std::ranges::find_if(uses_, writes_it))
    retire(*use, false);
  for (const auto &mapping : mappings_)
    if (overlap(mapping->used, span)) mapping->fetch(common(mapping->used, span));
}

std::optional<Site> Table::incomplete() {
  const Lock lock(mutex_);
  for (const Use &use : uses_)
    if (use.loop->nowait()) return use.loop->site();
  return std::nullopt;
}

void Table::map(ClclSpreadRegion &region, const Variable &variable, Span section) {
  if (section.empty()) return;
  Lock lock(mutex_);
  if (overlapping(section, false)) settle(section);
  const auto is_own = [&](const std::shared_ptr<Mapping> &mapping) {
    return !mapping->is_open() && mapping->owner == &region &&
           std::ranges::count(region.mappings, mapping) == mapping->regions;
  };
  std::shared_ptr<Mapping> mapping = overlapping(section, true);
  if (!mapping || is_own(mapping) || !covers(mapping->used, section)) {
    mapping = std::make_shared<Mapping>(section, section);
    mapping->initial = variable.direction != ClclSpreadAlloc;
    if ((variable.direction & ClclSpreadFrom) != 0) mapping->returns = section;
    mapping->owner = &region;
    mapping->site = region.site;
    mapping->devices = region.devices;
    // Sections of one region that overlap become one.
    while (const auto other = overlapping(section, true)) {
      if (!is_own(other))
        throw std::invalid_argument(
            fmt::format("the section {} extends {}, which the data region at {}:{} has",
                        variable.spell(section), variable.spell(other->used), other->site.file,
                        other->site.line));
      mapping->used = plan::cover(mapping->used, other->used);
      mapping->returns |= other->returns;
      mapping->initial = mapping->initial || other->initial;
      std::ranges::copy(other->bases, std::back_inserter(mapping->bases));
      std::erase(mappings_, other);
      std::erase(region.mappings, other);
    }
    // A device's copy starts aligned, and must keep the alignment of every array in it.
    mapping->extent = {plan::round_down(mapping->used.begin, alignof(std::max_align_t)),
                       mapping->used.end};
    mappings_.push_back(mapping);
  }
  ++mapping->regions;
  if (std::ranges::count(mapping->bases, variable.base) == 0)
    mapping->bases.push_back(variable.base);
  region.mappings.push_back(std::move(mapping));
}

void Table::leave(ClclSpreadRegion &region) {
  Lock lock(mutex_);
  for (const auto &mapping : region.mappings) {
    settle(mapping->used);
    if (--mapping->regions == 0) drop(mapping);
  }
}

} // namespace clcl::spread
