#include "exec/buffer_commands.hpp"

#include <bit>

namespace clcl::exec {
namespace {

/// The device with memory of its own that is likely to use the storage next, if there is one.
Device *destination(const Storage &storage, const Command &command) {
  const Engine &engine = storage.engine();
  std::optional<std::size_t> index = command.device ? command.device : storage.habit.home;
  if (!index && engine.size() == 1) index = 0;
  if (!index || storage.memory(engine.device(*index)) == MemoryId::Host) return nullptr;
  return &engine.device(*index);
}

void note_device_write(Storage &storage, Device &device, const Region &region, Sequence sequence,
                       Command &command) {
  storage.used(device, sequence);
  storage.written(storage.memory(device), region);
  command.fence.add(device, sequence);
}

/// Copies to or from the host copy. If that is a device's memory too, it counts as a transfer.
void copy_on_host(Storage &storage, Activity::Kind kind, Target to, Source from,
                  const Stripes &shape) {
  Engine &engine = storage.engine();
  const Time start = now();
  copy_in_parallel(to, from, shape);
  for (const std::size_t index : engine.ranking())
    if (storage.memory(engine.device(index)) == MemoryId::Host)
      return engine.recorder().add({kind, {}, index, {start, now()}, shape.size()});
}

Watch watch_for(const Command &command) { return {command.awaited, command.on_device_time}; }

void copy_within(MemoryId memory, Storage &source, const Stripes &from, Storage &target,
                 const Stripes &to, Command &command) {
  if (memory == MemoryId::Host) {
    copy_in_parallel({target.host() + to.offset, to.pitch},
                     {source.host() + from.offset, from.pitch}, from);
    return target.written(memory, Region(to));
  }
  Device &device = source.engine().device(plan::device_of(memory));
  const DeviceBuffer in = source.buffer(device);
  const DeviceBuffer out = target.buffer(device);
  const std::size_t in_origin[] = {in.locate(from).offset, 0, 0};
  const std::size_t out_origin[] = {out.locate(to).offset, 0, 0};
  const std::size_t size[] = {from.length, from.count, 1};
  const Sequence sequence =
      device.submit("a copy", watch_for(command), [&](cl_command_queue queue, cl_event *event) {
        if (from.count == 1)
          return device.cl().clEnqueueCopyBuffer(queue, in.buffer, out.buffer, in_origin[0],
                                                 out_origin[0], from.length, 0, nullptr, event);
        return device.cl().clEnqueueCopyBufferRect(queue, in.buffer, out.buffer, in_origin,
                                                   out_origin, size, from.pitch, 0, to.pitch, 0, 0,
                                                   nullptr, event);
      });
  source.used(device, sequence);
  note_device_write(target, device, Region(to), sequence, command);
}

/// Calls `visit(memory, stripes)` for parts of `where` that cover it, each held by that memory.
/// Unless it is `divisible`, or if a memory is not `usable`, the bytes go to the host first.
template <class Usable, class Visit>
void for_each_source(Storage &storage, const Stripes &where, bool divisible, MemoryId preferred,
                     Usable usable, Visit visit) {
  const Region region(where);
  if (const auto memory = storage.directory().holder(region, preferred); memory && usable(*memory))
    return visit(*memory, where);
  const auto sources = storage.directory().sources(region);
  std::uint64_t found = 0;
  for (const auto &[memory, part] : sources) found += usable(memory) ? part.size() : 0;
  if (!divisible || found != region.size()) {
    storage.gather(region);
    return visit(MemoryId::Host, where);
  }
  for (const auto &[memory, part] : sources)
    for (const Stripes &stripes : part.stripes()) visit(memory, stripes);
}

} // namespace

void write(Storage &storage, const Stripes &where, Source from, Command &command) {
  const std::lock_guard lock(storage.engine().mutex());
  if (Device *device = destination(storage, command))
    return note_device_write(storage, *device, Region(where), storage.upload(*device, where, from),
                             command);
  copy_on_host(storage, Activity::Kind::Upload, {storage.host() + where.offset, where.pitch}, from,
               where);
  storage.written(MemoryId::Host, Region(where));
}

void read(Storage &storage, const Stripes &where, Target to) {
  const std::lock_guard lock(storage.engine().mutex());
  const auto read_part = [&](MemoryId memory, const Stripes &part) {
    const Target rows{to.data + (part.offset - where.offset),
                      part == where ? to.pitch : part.pitch};
    if (memory == MemoryId::Host)
      copy_on_host(storage, Activity::Kind::Download, rows,
                   {storage.host() + part.offset, part.pitch}, part);
    else
      storage.download(storage.engine().device(plan::device_of(memory)), part, rows);
  };
  for_each_source(
      storage, where, where.count == 1 || where.pitch == to.pitch, MemoryId::Host,
      [](MemoryId) { return true; }, read_part);
}

void copy(Storage &source, const Stripes &from, Storage &target, const Stripes &to,
          Command &command) {
  const Engine &engine = source.engine();
  const std::lock_guard lock(source.engine().mutex());
  const Device *home = destination(target, command);
  if (home == nullptr) home = destination(source, command);
  // Drivers disagree on when two rectangles of one buffer overlap.
  const auto usable = [&](MemoryId memory) {
    return memory == MemoryId::Host ||
           (target.memory(engine.device(plan::device_of(memory))) == memory &&
            (&source != &target || from.count == 1));
  };
  const auto copy_part = [&](MemoryId memory, const Stripes &part) {
    Stripes moved = part == from ? to : part;
    moved.offset = part.offset - from.offset + to.offset;
    copy_within(memory, source, part, target, moved, command);
  };
  for_each_source(source, from, from.pitch == to.pitch && &source != &target,
                  home != nullptr ? plan::memory_of(home->index()) : MemoryId::Host, usable,
                  copy_part);
}

void fill(Storage &storage, const Stripes &where, std::span<const std::byte> pattern,
          Command &command) {
  const std::lock_guard lock(storage.engine().mutex());
  Device *device = destination(storage, command);
  if (device == nullptr || device->info().version < 120 || where.count > 1 ||
      !std::has_single_bit(pattern.size()) || where.offset % pattern.size() != 0) {
    fill_in_parallel(storage.host(), where, pattern);
    return storage.written(MemoryId::Host, Region(where));
  }
  const DeviceBuffer out = storage.buffer(*device);
  const Sequence sequence =
      device->submit("a fill", watch_for(command), [&](cl_command_queue queue, cl_event *event) {
        return device->cl().clEnqueueFillBuffer(queue, out.buffer, pattern.data(), pattern.size(),
                                                out.locate(where).offset, where.length, 0, nullptr,
                                                event);
      });
  note_device_write(storage, *device, Region(where), sequence, command);
}

std::byte *host_address(Storage &storage) {
  const std::lock_guard lock(storage.engine().mutex());
  return storage.allocated_host();
}

void acquire(Storage &storage, const Region &region, bool reads, bool writes) {
  const std::lock_guard lock(storage.engine().mutex());
  storage.host();
  if (reads) storage.gather(region);
  if (writes) storage.written(MemoryId::Host, region);
}

} // namespace clcl::exec
