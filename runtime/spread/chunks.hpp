// From a loop's `devices` and `spread_schedule` clauses to chunks, with the ordinary schedules.
#pragma once

#include "spread/code.hpp"

namespace clcl::spread {

/// The engine's devices that a list names, in its order; all for an empty one. Throws if one does
/// not exist. `numbered` are the devices that the numbers count.
std::vector<std::size_t> resolve_devices(const exec::Engine &engine,
                                         std::span<const Device> numbered,
                                         std::span<const int> list);

struct Clauses {
  ClclSpreadSchedule schedule = ClclSpreadStatic;
  std::int64_t chunk = 0;
  ClclSpreadCut cut = nullptr;
  std::vector<std::size_t> devices;
};

/// Whether the schedule is `auto`, by its clause or by CLCL_SCHEDULE.
bool is_automatic(const Clauses &clauses, const exec::Engine &engine);

/// A work-group size that leaves the devices enough groups. There are few such sizes, since some
/// drivers compile a kernel anew for each.
std::uint64_t group_size(const exec::Engine &engine, std::span<const std::size_t> devices,
                         std::uint64_t iterations);

/// Chunks of iterations, with the engine's numbers for devices. For `auto`, these are shares in
/// proportion to the devices' speeds.
std::vector<plan::Chunk> cut_iterations(exec::Kernel &kernel, const Clauses &clauses,
                                        std::uint64_t iterations);

} // namespace clcl::spread
