#include "exec/launch/tables.hpp"

#include "exec/launch/automatic.hpp"

namespace clcl::exec {
namespace {

using plan::tuning;

/// The seconds that one launch allows for reading a table: those that moving the buffers which it
/// narrows would take, and under `auto` at most a share of the launch's own.
double allowance(const BoundLaunch &launch, const metadata::Lookup &lookup) ENGINE_LOCKED {
  double moving = 0;
  for (const std::uint32_t parameter : lookup.narrows)
    moving += double(launch.launch().arguments[parameter].range.size()) / tuning.copy_rate;
  if (launch.schedule()) return moving;
  const Automatic judge(launch, launch.kernel().program().first_device());
  return std::min(moving, tuning.table_budget * judge.seconds_to_share());
}

} // namespace

bool look_up_tables(BoundLaunch &launch, const Placement &placement, Turn *turn) {
  if (launch.kernel().lookups().empty() || launch.memories().size() == 1 || placement.device ||
      placement.job_devices != 0 || !may_split(launch.kernel().metadata()) ||
      launch.grid().group_count() == 1)
    return true;
  // A window must hold all that the kernel can reach, also if the table's upload has failed unseen.
  for (std::size_t i = 0; i < launch.memories().size(); ++i)
    if (launch.compact(launch.memories().device(i))) return true;
  for (const metadata::Lookup &lookup : launch.kernel().lookups()) {
    const Argument &argument = launch.launch().arguments[lookup.parameter];
    const Range range = argument.range;
    if (!argument.storage || launch.facts().arguments[lookup.parameter].changes ||
        range.size() > tuning.largest_table)
      continue;
    Storage &storage = *argument.storage;
    if (!storage.contents(range).table) {
      const bool at_hand = storage.directory().valid(MemoryId::Host).contains(range) &&
                           storage.pending_in_place(range, false).reached();
      const double copying = double(range.size()) / tuning.copy_rate;
      const double waiting = launch.schedule() ? 0 : copying + tuning.table_fetch_seconds;
      const double credit = storage.contents(range).credit + allowance(launch, lookup);
      if (turn != nullptr) storage.contents(range).credit = credit;
      if (credit < copying + (at_hand ? 0 : waiting)) continue;

      const bool quick = at_hand && range.size() <= tuning.negligible_bytes;
      if (!quick && turn == nullptr) return false;
      if (!quick) try {
          storage.gather(turn->lock, range);
          storage.await_in_place(turn->lock, range, false);
        } catch (const DataError &) {
          continue; // The launch may not need the bytes that are lost.
        }
      // Bytes that were never written differ between memories until the host's count as contents.
      const std::byte *const bytes = storage.allocated_host() + range.begin;
      storage.written(MemoryId::Host, storage.directory().undefined() & range);
      const auto copy = [&] {
        return std::make_shared<const plan::Table>(std::vector(bytes, bytes + range.size()));
      };
      std::shared_ptr<const plan::Table> table;
      if (quick) {
        table = copy();
      } else {
        const Unlocked unlocked(turn->lock);
        table = copy();
      }
      storage.contents(range).table = table;
    }
    launch.know(lookup.parameter, storage.contents(range).table);
  }
  return true;
}

} // namespace clcl::exec
