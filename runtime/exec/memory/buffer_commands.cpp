#include "exec/memory/buffer_commands.hpp"

#include "exec/jobs/job_queue.hpp"

#include <bit>

namespace clcl::exec {
namespace {

/// Less than this waits on the host, so that many small buffers cost a device nothing until used.
constexpr std::uint64_t least_bytes_to_send_ahead = 256 << 10;

JobQueue::Lock enter(Storage &storage, bool writes, bool blocks) {
  return storage.engine().jobs().enter(std::array{Claim{&storage, writes}}, blocks);
}

/// Lets other threads use the engine meanwhile, if the transfer may take long enough to matter.
void transfer(const Claim &claim, JobQueue::Lock &lock, std::uint64_t bytes,
              const std::function<void()> &work) {
  JobQueue &jobs = claim.storage->engine().jobs();
  bytes > largest_deferred_upload || jobs.congested() ? jobs.step_aside(claim, lock, work) : work();
}

/// The device that is likely to use the storage next, if one alone is.
std::optional<std::size_t> likely_user(const Storage &storage, const Command &command) {
  const Engine &engine = storage.engine();
  if (command.device) return command.device;
  if (storage.habit.launched) return storage.habit.home;
  const std::size_t lead = engine.lead().index();
  const bool alone = engine.size() == 1 || (!engine.settings().schedule &&
                                            std::has_single_bit(engine.model().twins(lead)));
  if (alone && storage.size() >= least_bytes_to_send_ahead && !storage.habit.read_in_place)
    return lead;
  return std::nullopt;
}

/// Whether the device has `where` allocated in memory of its own, or now does without evicting.
bool reaches(Storage &storage, Device &device, const Stripes &where) {
  if (storage.memory(device) == MemoryId::Host || device.failed()) return false;
  Residency &residency = storage.engine().residency(device.index());
  if (storage.window(device).empty() && residency.has_room(storage.size())) {
    try {
      residency.admit(std::array{&storage});
    } catch (const Error &) {
      // The host copy serves instead, and a launch that needs the device will report it.
    }
  }
  return storage.addressable(device, {where.offset, where.end()});
}

/// The device to which new contents should go; null for the host copy.
Device *destination(Storage &storage, const Stripes &where, const Command &command) {
  const auto index = likely_user(storage, command);
  if (!index || !reaches(storage, storage.engine().device(*index), where)) return nullptr;
  return &storage.engine().device(*index);
}

/// Calls `work`, which uses a device for what the host can do too. Returns whether it succeeded.
template <class Work> bool try_on_device(Work work) {
  try {
    work();
    return true;
  } catch (const DataError &) {
    throw;
  } catch (const Error &error) {
    warn(std::string(error.what()) + "; going through the host's memory");
    return false;
  }
}

/// The host copy, for bytes whose earlier contents do not matter.
std::byte *host_to_overwrite(Storage &storage) {
  for (;;) try {
      return storage.host();
    } catch (const DataError &) {
      // What a failed kernel spoiled counts as lost from here on.
    }
}

/// Makes the device, or else the host, the holder of the whole storage once its part is in so many
/// pieces that each further write, and each later transfer of a piece, would cost more than moving
/// the rest.
void defragment(Storage &storage, Device *device) {
  constexpr std::size_t most_pieces = 1024;
  const MemoryId memory = device != nullptr ? storage.memory(*device) : MemoryId::Host;
  const Range all{0, storage.size()};
  const plan::Directory &directory = storage.directory();
  if (std::max(directory.valid(memory).bands(), directory.undefined().bands()) < most_pieces ||
      (device != nullptr && (!storage.addressable(*device, all) || !storage.on_loan.empty())))
    return;
  try {
    device != nullptr ? storage.supply(*device, all) : storage.gather(all);
    storage.written(memory, all);
  } catch (const Error &) {
    // The write has succeeded, and whatever needs the other bytes will report them.
  }
}

void note_host_use(Storage &storage, std::uint64_t bytes) {
  if (bytes >= storage.size() / 4) storage.habit.note_host_use();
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
  const DeviceBuffer &in = source.buffer(device);
  const DeviceBuffer &out = target.buffer(device);
  const std::size_t in_origin[] = {in.locate(from).offset, 0, 0};
  const std::size_t out_origin[] = {out.locate(to).offset, 0, 0};
  const auto copy_rows_on_device = [&](cl_command_queue queue, cl_event *event) {
    const auto rectangle = [&](std::size_t rows, cl_event *done) {
      const std::size_t size[] = {from.length, rows, 1};
      return device.cl().clEnqueueCopyBufferRect(queue, in.buffer, out.buffer, in_origin,
                                                 out_origin, size, from.pitch, 0, to.pitch, 0, 0,
                                                 nullptr, done);
    };
    const std::size_t last = from.count - 1;
    if (last != 0) {
      // NVIDIA's driver may refuse the last row, as it does in `enqueue_transfer`.
      if (const cl_int all = rectangle(from.count, event); all != CL_INVALID_VALUE) return all;
      if (const cl_int most = rectangle(last, nullptr); most != CL_SUCCESS) return most;
    }
    return device.cl().clEnqueueCopyBuffer(
        queue, in.buffer, out.buffer, in_origin[0] + last * from.pitch,
        out_origin[0] + last * to.pitch, from.length, 0, nullptr, event);
  };
  const Sequence sequence = device.submit("a copy", watch_for(command), copy_rows_on_device);
  source.used(device, sequence, false);
  note_device_write(target, device, Region(to), sequence, command);
}

/// Calls `visit(memory, stripes)` for parts of `where` that cover it, each held by that memory.
/// Unless it is `divisible`, or if a memory is not `usable`, the bytes go to the host first.
template <class Usable, class Visit>
void for_each_source(Storage &storage, const Stripes &where, bool divisible, MemoryId preferred,
                     Usable usable, Visit visit) {
  const Region region(where);
  // Bytes that were never written count as held even where nothing is allocated.
  if (const auto memory = storage.directory().holder(region, preferred);
      memory &&
      (memory == MemoryId::Host ||
       storage.addressable(storage.engine().device(plan::device_of(*memory)), region.hull())) &&
      usable(*memory))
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

/// Returns what does the reading, which needs no mutex.
std::function<void()> prepare_read(Storage &storage, const Stripes &where, Target to) {
  std::vector<std::function<void()>> steps;
  const auto add_part = [&](MemoryId memory, const Stripes &part) {
    const Target rows{to.data + (part.offset - where.offset),
                      part == where ? to.pitch : part.pitch};
    if (memory == MemoryId::Host) {
      steps.emplace_back(
          [&storage, rows, part, from = Source{storage.host() + part.offset, part.pitch}] {
            copy_on_host(storage, Activity::Kind::Download, rows, from, part);
          });
      return;
    }
    Device &device = storage.engine().device(plan::device_of(memory));
    steps.emplace_back([&storage, &device, rows, part, after = storage.pending(device, false)] {
      storage.download(device, part, rows, after);
    });
  };
  for_each_source(
      storage, where, where.count == 1 || where.pitch == to.pitch, MemoryId::Host,
      [](MemoryId) { return true; }, add_part);
  return [steps = std::move(steps)] {
    for (const auto &step : steps) step();
  };
}

} // namespace

void write(Storage &storage, const Stripes &where, Source from, Command &command) {
  auto lock = enter(storage, true, where.size() > largest_deferred_upload);
  note_host_use(storage, where.size());
  if (Device *device = destination(storage, where, command)) {
    Sequence last = storage.pending(*device, true);
    if (try_on_device([&] {
          transfer({&storage, true}, lock, where.size(),
                   [&] { last = storage.upload(*device, where, from, last); });
        })) {
      note_device_write(storage, *device, Region(where), last, command);
      return defragment(storage, device);
    }
    storage.lose(Region(where));
  }
  const Target to{host_to_overwrite(storage) + where.offset, where.pitch};
  transfer({&storage, true}, lock, where.size(),
           [&] { copy_on_host(storage, Activity::Kind::Upload, to, from, where); });
  storage.written(MemoryId::Host, Region(where));
  defragment(storage, nullptr);
}

void read(Storage &storage, const Stripes &where, Target to) {
  auto lock = enter(storage, false, true);
  note_host_use(storage, where.size());
  const auto from_holders = [&] {
    transfer({&storage, false}, lock, where.size(), prepare_read(storage, where, to));
  };
  if (try_on_device(from_holders)) return;
  storage.gather(Region(where));
  from_holders();
}

void read_held(Storage &storage, const Stripes &where, Target to) {
  prepare_read(storage, where, to)();
}

void copy(Storage &source, const Stripes &from, Storage &target, const Stripes &to,
          Command &command) {
  const Engine &engine = source.engine();
  const auto lock =
      engine.jobs().enter(std::array{Claim{&source, false}, Claim{&target, true}}, false);
  auto home = likely_user(target, command);
  if (!home) home = likely_user(source, command);
  // Drivers disagree on when two rectangles of one buffer overlap, and PoCL-Remote is not trusted
  // with any.
  const auto usable = [&](MemoryId memory) {
    return memory == MemoryId::Host ||
           (reaches(target, engine.device(plan::device_of(memory)), to) &&
            (from.count == 1 ||
             (&source != &target && !engine.device(plan::device_of(memory)).info().remote)));
  };
  const auto copy_part = [&](MemoryId memory, const Stripes &part) {
    Stripes moved = part == from ? to : part;
    moved.offset = part.offset - from.offset + to.offset;
    copy_within(memory, source, part, target, moved, command);
  };
  try {
    if (try_on_device([&] {
          for_each_source(source, from, from.pitch == to.pitch && &source != &target,
                          home ? plan::memory_of(*home) : MemoryId::Host, usable, copy_part);
        }))
      return;
    source.gather(Region(from));
    copy_part(MemoryId::Host, from);
  } catch (const std::exception &) {
    target.lose(Region(to));
    throw;
  }
}

void fill(Storage &storage, const Stripes &where, std::span<const std::byte> pattern,
          Command &command) {
  const auto lock = enter(storage, true, false);
  Device *device = destination(storage, where, command);
  const auto fill_on_device = [&] {
    const DeviceBuffer &out = storage.buffer(*device);
    const Sequence sequence =
        device->submit("a fill", watch_for(command), [&](cl_command_queue queue, cl_event *event) {
          return device->cl().clEnqueueFillBuffer(queue, out.buffer, pattern.data(), pattern.size(),
                                                  out.locate(where).offset, where.length, 0,
                                                  nullptr, event);
        });
    note_device_write(storage, *device, Region(where), sequence, command);
  };
  if (device != nullptr && device->info().version >= 120 && where.count <= 1 &&
      std::has_single_bit(pattern.size()) && pattern.size() <= sizeof(cl_long16) &&
      where.offset % pattern.size() == 0 && try_on_device(fill_on_device))
    return;
  fill_in_parallel(host_to_overwrite(storage), where, pattern);
  storage.written(MemoryId::Host, Region(where));
}

void give_back(Storage &storage) {
  if (storage.engine().abandoned()) return;
  const auto lock = storage.engine().jobs().enter_quietly(std::array{Claim{&storage, true}}, false);
  storage.return_host_copy();
}

std::byte *host_address(Storage &storage) {
  const std::lock_guard lock(storage.engine().mutex());
  return storage.allocated_host();
}

void acquire(Storage &storage, const Region &region, bool reads, bool writes) {
  auto lock = enter(storage, writes, true);
  reads ? storage.host() : host_to_overwrite(storage);
  note_host_use(storage, region.size());
  storage.habit.read_in_place = storage.habit.read_in_place || reads;
  if (reads && !storage.directory().valid(MemoryId::Host).contains(region)) {
    for (const auto &source :
         storage.directory().sources(region - storage.directory().valid(MemoryId::Host))) {
      Device &device = storage.engine().device(plan::device_of(source.memory));
      const Sequence after = storage.pending(device, false);
      if (try_on_device([&] {
            transfer({&storage, writes}, lock, source.region.size(),
                     [&] { storage.download(device, source.region, after); });
          }))
        storage.copied(MemoryId::Host, source.region);
    }
    // Tries other holders, and throws if some bytes are nowhere.
    storage.gather(region);
  }
  if (!writes) return;
  storage.written(MemoryId::Host, region);
  storage.on_loan |= region;
}

void end_loan(Storage &storage, const Region &region) {
  const auto lock = enter(storage, true, true);
  host_to_overwrite(storage);
  note_host_use(storage, region.size());
  // A launch on other bytes may have copied these to a device since they were acquired.
  storage.written(MemoryId::Host, region);
  storage.on_loan -= region;
}

} // namespace clcl::exec
