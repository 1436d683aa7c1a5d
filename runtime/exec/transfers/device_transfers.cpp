// Copies and fills: the transfers that a device can do by itself.
#include "exec/tasks/task.hpp"
#include "exec/transfers/routing.hpp"
#include "exec/transfers/transfer.hpp"

#include <bit>

namespace clcl::exec {
namespace {

/// Runs one command, whose inputs are on the device, as a task that is committed ahead.
template <class Enqueue>
void run_task(Turn &turn, Device &device, std::span<const Operand> operands, std::string_view what,
              Enqueue enqueue) ENGINE_LOCKED {
  Task task(turn.lane(device), operands);
  task.start(turn.lock, {},
             [&](auto enqueued) { enqueued(task.lane().submit(what, turn.watch(), enqueue)); });
  task.commit();
  turn.fence.add(task.completion());
}

} // namespace

void Copy::add_claims(std::vector<Claim> &claims) {
  claims.push_back(Claim::on(*source_, from_.hull(), false));
  claims.push_back(Claim::on(*storage_, to_.hull(), true));
}

MemoryId Copy::preferred_memory(const Placement &placement) const {
  auto home = likely_user(*storage_, placement);
  if (!home) home = likely_user(*source_, placement);
  return home ? plan::memory_of(*home) : MemoryId::Host;
}

// Drivers disagree on when two rectangles of one buffer overlap, and PoCL-Remote is not trusted
// with any.
bool Copy::can_copy_on(const Device &device) const {
  if (device.info().remote && (source_->image() || storage_->image())) return false;
  return may_reach(*storage_, device, to_.hull()) &&
         (from_.rows.count == 1 || (source_.get() != storage_.get() && !device.info().remote));
}

bool Copy::is_quick(const Placement &placement) const {
  const auto memory = holder_of(*source_, from_.hull(), preferred_memory(placement));
  if (!memory) return false;
  if (memory != MemoryId::Host) {
    const Device &device = storage_->memories()->device(plan::device_of(*memory));
    return can_copy_on(device) && !device.info().remote;
  }
  return from_.size() <= largest_quick_copy &&
         !source_->pending_in_place(from_.hull(), false).blocks() &&
         !storage_->pending_in_place(to_.hull(), true).blocks();
}

void Copy::copy_within(Turn &turn, MemoryId memory, const Stripes &from, const Stripes &to) const {
  const Range read{from.offset, from.end()};
  const Range changed{to.offset, to.end()};
  if (memory == MemoryId::Host) {
    source_->await_in_place(turn.lock, read, false);
    const Target out{host_to_overwrite(turn.lock, *storage_, changed) + to.offset, to.pitch};
    const Source in{source_->allocated_host() + from.offset, from.pitch};
    {
      const Unlocked unlocked(turn.lock);
      copy_in_parallel(out, in, from);
    }
    return storage_->written(memory, Region(to));
  }
  Device &device = storage_->memories()->device(plan::device_of(memory));
  const DeviceBuffer &in = source_->buffer(device);
  const DeviceBuffer &out = storage_->buffer(device);
  const plan::Touch rows{{}, to.count > 1 ? Region(to) : Region()};
  const std::array operands{Operand{source_.get(), read},
                            Operand{storage_.get(), changed, true, to.count > 1 ? &rows : nullptr}};
  run_task(turn, device, operands, "a copy", [&](cl_command_queue queue, cl_event *event) {
    return enqueue_copy(queue, in.buffer, in.locate(from), out.buffer, out.locate(to), event);
  });
}

void Copy::run(Turn &turn) try {
  note_in_journal(plan::Loop::Transfer::Copy, *source_, from_.hull(), storage_.get(),
                  to_.hull().begin);
  const auto usable = [&](MemoryId memory) ENGINE_LOCKED {
    if (memory == MemoryId::Host) return true;
    Device &device = storage_->memories()->device(plan::device_of(memory));
    return can_copy_on(device) && reaches(turn.lock, *storage_, device, to_.hull());
  };
  for (std::uint64_t i = 0; i < from_.planes; ++i) {
    const Stripes from = from_.plane(i);
    const Stripes to = to_.plane(i);
    const auto copy_part = [&](MemoryId memory, const Stripes &part) ENGINE_LOCKED {
      Stripes moved = part == from ? to : part;
      moved.offset = part.offset - from.offset + to.offset;
      copy_within(turn, memory, part, moved);
    };
    if (try_on_device([&]() ENGINE_LOCKED {
          // The holders of a buffer may divide it in the middle of a pixel.
          for_each_source(turn.lock, *source_, from,
                          from.pitch == to.pitch && source_.get() != storage_.get() &&
                              (source_->image() || !storage_->image()),
                          preferred_memory(turn.placement), usable, copy_part);
        }))
      continue;
    source_->gather(turn.lock, Region(from));
    copy_part(MemoryId::Host, from);
  }
  // The bytes go on to their anchor, since programs on a CPU read shared virtual memory without a
  // map.
  if (Device *device = turn.placement.device ? &memories().device(*turn.placement.device) : nullptr;
      device != nullptr && storage_->anchoring(*device) == Anchoring::Firm) {
    storage_->supply(turn.lock, turn.lane(*device), to_.region());
    turn.fence.add(storage_->pending(*device, to_.hull(), false, true));
  }
} catch (const std::exception &) {
  lose_results();
  throw;
}

void Fill::add_claims(std::vector<Claim> &claims) {
  claims.push_back(Claim::on(*storage_, where_.hull(), true));
}

bool Fill::suits(const Device &device) const {
  if (storage_->image()) return where_.size() == where_.hull().size() && !device.info().remote;
  return device.info().version >= 120 && where_.size() == where_.hull().size() &&
         std::has_single_bit(pattern_.size()) && pattern_.size() <= sizeof(cl_long16) &&
         where_.rows.offset % pattern_.size() == 0;
}

std::vector<Fill::Part> Fill::parts(const Placement &placement) const {
  const Storage &storage = *storage_;
  const Memories &memories = *storage.memories();
  const Range hull = where_.hull();
  if (Device *device = destination(storage, hull, placement))
    return suits(*device) ? std::vector<Part>{{device, hull}} : std::vector<Part>();
  // GPUs fill their own copies much faster than the host could send them the bytes.
  if (placement.device || storage.history.home || storage.history.read_in_place ||
      hull.size() <= largest_quick_copy)
    return {};
  const plan::DeviceSet users =
      memories.team != 0 ? memories.team : plan::only(memories.primary().index());
  std::vector<Part> parts;
  Region covered;
  for (std::size_t i = 0; i < memories.size(); ++i) {
    Device &device = memories.device(i);
    const Range held = (storage.directory().valid(plan::memory_of(i)) & hull).hull();
    const bool uses = storage.history.launched
                          ? !storage.window(device).empty()
                          : plan::has(users, i) && !memories.settings().schedule;
    if (!uses || held.empty() || !memories.link(i).relays() || !suits(device) ||
        !may_reach(storage, device, hull))
      continue;
    parts.push_back({&device,
                     {plan::round_down(held.begin, pattern_.size()),
                      std::min(hull.end, plan::round_up(held.end, pattern_.size()))}});
    covered |= parts.back().range;
  }
  if (!covered.contains(hull))
    for (Part &part : parts) part.range = hull;
  return parts;
}

bool Fill::is_quick(const Placement &placement) const {
  if (const std::vector<Part> on_devices = parts(placement); !on_devices.empty())
    return !on_devices[0].device->info().remote;
  return where_.size() <= largest_quick_copy &&
         !storage_->pending_in_place(where_.hull(), true).blocks();
}

void Fill::run(Turn &turn) {
  Storage &storage = *storage_;
  const Range hull = where_.hull();
  note_in_journal(plan::Loop::Transfer::Fill, storage, hull);
  const std::vector<Part> on_devices = parts(turn.placement);
  const auto fill = [&](const Part &part) ENGINE_LOCKED {
    return reaches(turn.lock, storage, *part.device, hull) && try_on_device([&]() ENGINE_LOCKED {
             const DeviceBuffer &out = storage.buffer(*part.device);
             run_task(turn, *part.device, std::array{Operand{&storage, part.range, true}}, "a fill",
                      [&](cl_command_queue queue, cl_event *event) {
                        return enqueue_fill(
                            queue, out.buffer,
                            out.locate(contiguous(part.range.begin, part.range.size())),
                            storage.image() ? colour_ : pattern_, event);
                      });
           });
  };
  if (!on_devices.empty() && std::ranges::all_of(on_devices, fill)) {
    // Where parts overlap, each has outdated those before it.
    for (const auto &[device, range] : std::span(on_devices).first(on_devices.size() - 1))
      storage.copied(storage.memory(*device), range);
    return;
  }
  storage.allocated_host(where_.size() == storage.size());
  std::byte *const host = host_to_overwrite(turn.lock, storage, hull);
  {
    const Unlocked unlocked(turn.lock);
    for (std::uint64_t i = 0; i < where_.planes; ++i)
      fill_in_parallel(host, where_.plane(i), std::as_bytes(std::span(pattern_)));
  }
  storage.written(MemoryId::Host, where_.region());
}

} // namespace clcl::exec
