// From footprints to what each chunk needs, what it owns afterwards, and how buffers merge.
#pragma once

#include "plan/schedule.hpp"

#include <string>

namespace clcl::plan {

/// Where a buffer or image argument lies in one of the launch's storages. Arguments that share
/// bytes name the same storage.
struct Binding {
  std::uint32_t parameter = 0;
  std::uint32_t storage = 0;
  Range range;

  bool operator==(const Binding &) const = default;
};

/// Everything about one launch that its plan depends on. It refers to the caller's data.
struct LaunchFacts {
  const metadata::Kernel &kernel;
  Grid grid;
  std::span<const metadata::Argument> arguments;
  std::span<const Binding> bindings;
  std::size_t storages = 0;
};

enum class MergeStrategy : std::uint8_t { Slice, Packed, Append, Combine, Diff };

struct StrategyTraits {
  const char *name = nullptr; ///< In reports and traces.
  /// What a byte that a piece owns costs, against a byte that it needs, when a division is chosen.
  double cost = 0;
};

constexpr StrategyTraits traits_of(MergeStrategy strategy) {
  switch (strategy) {
  case MergeStrategy::Slice: return {"slice", 1};
  case MergeStrategy::Packed: return {"packed", 4};
  case MergeStrategy::Append: return {"append", 8};
  case MergeStrategy::Combine: return {"combine", 8};
  case MergeStrategy::Diff: return {"diff", 8};
  }
  return {};
}

/// The name of each `MergeStrategy`, by its value.
inline constexpr auto strategy_names = [] {
  constexpr std::size_t count = [] {
    std::size_t strategies = 0;
    while (traits_of(MergeStrategy(strategies)).name != nullptr) ++strategies;
    return strategies;
  }();
  std::array<const char *, count> names{};
  for (std::size_t i = 0; i < count; ++i) names[i] = traits_of(MergeStrategy(i)).name;
  return names;
}();

/// What running some work-groups means for one storage.
struct Touch {
  Region need; ///< Must be up to date on the device before.
  Region own;  ///< Is up to date on the device afterwards, and may have changed.
  /// Whether a device has to allocate all of the storage, as for an image.
  bool indivisible = false;
};

/// A chunk, with a touch for each storage.
struct Piece {
  Chunk chunk;
  std::vector<Touch> touches;
};

/// How one storage merges.
struct Merge {
  std::optional<MergeStrategy> strategy; ///< Absent if the launch does not write it.
  /// What several pieces own. `Slice` and `Packed` have none.
  Region contested;
  std::uint8_t width = 0;
  metadata::AtomicOp operation = metadata::AtomicOp::Other;
  /// For `Combine` where different bytes get different atomics: a merge for each operation and
  /// width, with all that those touch as `contested`.
  std::vector<Merge> parts = {};
};

/// A list that grows through an atomic counter. Each device appends to its own copy, and the merge
/// puts their new entries one behind the other.
struct List {
  struct Part {
    std::uint32_t storage = 0;
    Stripes rows;
    bool operator==(const Part &) const = default;
  };
  Part counter;
  std::vector<Part> columns = {}; ///< One for each store, with a row for each entry that fits.
};

struct Plan {
  Division division;
  std::vector<Piece> pieces;
  std::vector<Merge> merges;
  /// Why the pieces cannot run on several devices; empty if they can.
  std::string refusal;
  std::vector<List> lists = {};
};

/// The kernel with its certain accesses as writes and all others as reads, since a footprint tells
/// what is certain only of writes.
metadata::Kernel certain_as_writes(metadata::Kernel kernel);

/// The touches of `groups` when they run on one device with nothing beside them.
std::vector<Touch> touch(const LaunchFacts &facts, const Division &division, GroupRange groups);

/// Puts each written storage on the first strategy that fits, whichever device runs which chunk.
Plan make_plan(const LaunchFacts &facts, const Division &division, std::span<const Chunk> chunks);

/// The division whose even split over `devices` merges best and shares the fewest bytes.
Division choose_division(const LaunchFacts &facts, std::size_t devices);

} // namespace clcl::plan
