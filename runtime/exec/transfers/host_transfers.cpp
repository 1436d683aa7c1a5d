// Writes, reads and loans: the transfers between a storage and the program.
#include "exec/transfers/routing.hpp"
#include "exec/transfers/transfer.hpp"

namespace clcl::exec {
namespace {

/// The most that the process holds in copies of bytes that are yet to be written. Past it, a write
/// keeps its caller waiting.
constexpr std::uint64_t most_captured_bytes = 512 << 20;
std::atomic<std::uint64_t> captured_bytes = 0;

bool may_capture(std::uint64_t size) { return captured_bytes + size <= most_captured_bytes; }

Link &primary_link(const Storage &storage) {
  return storage.memories()->link(storage.memories()->primary().index());
}

Claim claim_on_host(const std::byte *data, const Slab &host, bool writes) {
  return Claim::on_host(data + host.hull().begin, host.hull().size(), writes);
}

/// Makes the device, or else the host, the holder of the whole storage once its part is in so many
/// pieces that each further write, and each later transfer of a piece, would cost more than moving
/// the rest.
void defragment(Turn &turn, Storage &storage, Device *device) ENGINE_LOCKED {
  constexpr std::size_t most_pieces = 1024;
  const MemoryId memory = device != nullptr ? storage.memory(*device) : MemoryId::Host;
  const Range all{0, storage.size()};
  const plan::Directory &directory = storage.directory();
  if (std::max(directory.valid(memory).bands(), directory.undefined().bands()) < most_pieces)
    return;
  const auto possible = [&]() ENGINE_LOCKED {
    return device == nullptr || (storage.addressable(*device, all) && storage.on_loan.empty());
  };
  if (possible()) turn.be_alone();
  if (!possible()) return;
  try {
    device != nullptr ? storage.supply(turn.lock, turn.lane(*device), all)
                      : storage.gather(turn.lock, all);
    storage.written(memory, all);
  } catch (const Error &) {
    // The write has succeeded, and whatever needs the other bytes will report them.
  }
}

void note_host_use(Storage &storage, std::uint64_t bytes) ENGINE_LOCKED {
  if (bytes >= storage.size() / 4) storage.history.note_host_use();
}

/// Copies to or from the host copy. If that is a device's memory too, it counts as a transfer.
void copy_on_host(Lock &lock, Storage &storage, Activity::Kind kind, Target to, Source from,
                  const Stripes &shape) ENGINE_LOCKED {
  Memories &memories = *storage.memories();
  const Time start = now();
  {
    const Unlocked unlocked(lock);
    copy_in_parallel(to, from, shape);
  }
  for (const std::size_t index : memories.ranking())
    if (storage.memory(memories.device(index)) == MemoryId::Host)
      return memories.recorder().add({kind, {}, index, {start, now()}, shape.size()});
}

} // namespace

void Write::add_claims(std::vector<Claim> &claims) {
  claims.push_back(Claim::on(*storage_, where_.hull(), true));
  claims.push_back(claim_on_host(data_, host_, false));
}

bool Write::is_quick(const Placement &placement) const {
  if (const Device *device = destination(*storage_, where_.hull(), placement))
    return !device->info().remote;
  return !storage_->pending_in_place(where_.hull(), true).blocks();
}

bool Write::defers(const Placement &placement, bool blocked) {
  return Transfer::defers(placement, blocked) &&
         (may_capture(where_.size()) || primary_link(*storage_).is_pinned(data_));
}

void Write::capture() {
  Link &link = primary_link(*storage_);
  if (copy_ || link.is_pinned(data_)) return;
  const std::uint64_t size = where_.size();
  const std::shared_ptr<std::byte> bytes = link.scratch(size);
  const Slab packed = where_.packed();
  for (std::uint64_t i = 0; i < where_.planes; ++i)
    copy_in_parallel(packed.in(bytes.get(), i), host_.in(data_, i), packed.rows);
  captured_bytes += size;
  copy_ = {bytes.get(), [bytes, size](std::byte *) { captured_bytes -= size; }};
}

void Write::upload(Turn &turn, Device &device) {
  Link &link = storage_->memories()->link(device.index());
  Lane &lane = turn.lane(device);
  const DeviceBuffer to = storage_->buffer(device);
  const Fence after = storage_->pending(device, where_.hull(), true);
  // A program with a queue of its own waits for that after a blocking call in any case.
  const bool waits = turn.placement.blocking && turn.placement.lane;
  const bool lends = !turn.placement.blocking && !copy_ && link.is_pinned(data_);
  Completion last;
  const auto note_use = [&]() ENGINE_LOCKED {
    storage_->used(device, last, where_.hull(), true);
    turn.fence.add(last);
    if (lends && last.lane != nullptr) turn.uses_host(claim_on_host(data_, host_, false), last);
  };
  try {
    const Unlocked unlocked(turn.lock);
    const bool busy = after.blocks() || (link.staging() == nullptr && Fence(lane.last()).blocks());
    if (!waits && busy && !link.uploads_at_once(where_.rows.size()) && may_capture(where_.size()))
      capture();
    const Slab layout = copy_ ? where_.packed() : host_;
    const std::byte *const bytes = copy_ ? copy_.get() : data_;
    for (std::uint64_t i = 0; i < where_.planes; ++i) {
      const Stripes plane = to.locate(where_.plane(i));
      Watch watch = turn.watch();
      watch.keep = copy_;
      const Completion one = lends || (copy_ && !device.info().remote)
                                 ? link.start_upload(lane, to.buffer, plane, layout.in(bytes, i),
                                                     after, std::move(watch))
                                 : link.upload(lane, to.buffer, plane, layout.in(bytes, i), after);
      if (one.lane != nullptr) last = one;
    }
  } catch (const Error &) {
    note_use();
    throw;
  }
  note_use();
}

void Write::run(Turn &turn) {
  Storage &storage = *storage_;
  const Range hull = where_.hull();
  const auto written = [&](MemoryId memory) ENGINE_LOCKED {
    hull.size() == where_.size() ? storage.written(memory, hull)
                                 : storage.written(memory, where_.region());
  };
  note_in_journal(plan::Loop::Transfer::Write, storage, hull);
  note_host_use(storage, where_.size());
  if (Device *device = destination(storage, hull, turn.placement);
      device != nullptr && reaches(turn.lock, storage, *device, hull)) {
    if (try_on_device([&]() ENGINE_LOCKED { upload(turn, *device); })) {
      written(storage.memory(*device));
      return defragment(turn, storage, device);
    }
    lose_results();
  }
  storage.allocated_host(where_.size() == storage.size());
  std::byte *const host = host_to_overwrite(turn.lock, storage, hull);
  for (std::uint64_t i = 0; i < where_.planes; ++i)
    copy_on_host(turn.lock, storage, Activity::Kind::Upload, where_.in(host, i),
                 copy_ ? Source(where_.packed().in(copy_.get(), i)) : host_.in(data_, i),
                 where_.rows);
  written(MemoryId::Host);
  defragment(turn, storage, nullptr);
}

void Read::add_claims(std::vector<Claim> &claims) {
  claims.push_back(Claim::on(*storage_, where_.hull(), false));
  claims.push_back(claim_on_host(data_, host_, true));
}

bool Read::is_quick(const Placement &) const {
  const auto memory = holder_of(*storage_, where_.hull(), MemoryId::Host);
  if (!memory) return false;
  if (memory != MemoryId::Host)
    return storage_->memories()
        ->link(plan::device_of(*memory))
        .can_start_download(where_.rows, data_);
  return where_.size() <= largest_quick_copy &&
         !storage_->pending_in_place(where_.hull(), false).blocks();
}

void Read::read_part(Turn &turn, MemoryId memory, const Stripes &part, Target to) const {
  Storage &storage = *storage_;
  const Range range{part.offset, part.end()};
  if (memory == MemoryId::Host) {
    storage.await_in_place(turn.lock, range, false);
    return copy_on_host(turn.lock, storage, Activity::Kind::Download, to,
                        {storage.allocated_host() + part.offset, part.pitch}, part);
  }
  Device &device = storage.memories()->device(plan::device_of(memory));
  Link &link = storage.memories()->link(device.index());
  const DeviceBuffer from = storage.buffer(device);
  const Fence after = storage.pending(device, range, false);
  Completion completion;
  {
    const Unlocked unlocked(turn.lock);
    // Some programs never wait for a small read, and get away with it on an idle device.
    const bool at_once = part.size() <= largest_quick_copy &&
                         !Fence(turn.lane(device).last()).blocks() && !after.blocks() &&
                         !link.is_pinned(to.data);
    if (turn.placement.blocking || at_once || !link.can_start_download(part, to.data))
      return link.download(turn.lane(device), from.buffer, from.locate(part), to, after);
    completion = link.start_download(turn.lane(device), from.buffer, from.locate(part), to, after,
                                     turn.watch());
  }
  storage.used(device, completion, range, false);
  turn.fence.add(completion);
  turn.uses_host(Claim::on_host(to.data, (part.count - 1) * to.pitch + part.length, true),
                 completion);
}

void Read::run(Turn &turn) {
  note_in_journal(plan::Loop::Transfer::Read, *storage_, where_.hull());
  note_host_use(*storage_, where_.size());
  for (std::uint64_t i = 0; i < where_.planes; ++i) {
    const Stripes plane = where_.plane(i);
    const Target to = host_.in(data_, i);
    const auto from_holders = [&]() ENGINE_LOCKED {
      for_each_source(
          turn.lock, *storage_, plane, plane.count == 1 || plane.pitch == to.pitch, MemoryId::Host,
          [](MemoryId) { return true; },
          [&](MemoryId memory, const Stripes &part) ENGINE_LOCKED {
            read_part(
                turn, memory, part,
                {to.data + (part.offset - plane.offset), part == plane ? to.pitch : part.pitch});
          });
    };
    if (try_on_device(from_holders)) continue;
    {
      const Unlocked unlocked(turn.lock);
      turn.fence.wait_ignoring_errors();
    }
    storage_->gather(turn.lock, Region(plane));
    from_holders();
  }
}

void Loan::add_claims(std::vector<Claim> &claims) {
  const Range hull = region_.hull();
  claims.push_back(Claim::on(*storage_, hull, kind_ != Kind::Read));
  // Other transfers may use the lent bytes as the program's memory.
  claims.push_back(Claim::on_host(storage_->allocated_host() + hull.begin, hull.size(), true));
}

bool Loan::is_quick(const Placement &) const {
  if (kind_ == Kind::Return) return true;
  return (!reads() || storage_->directory().valid(MemoryId::Host).contains(region_)) &&
         !storage_->pending_in_place(region_.hull(), kind_ != Kind::Read).blocks();
}

void Loan::run(Turn &turn) {
  if (kind_ == Kind::Return) return;
  Storage &storage = *storage_;
  note_in_journal(reads() ? plan::Loop::Transfer::Read : plan::Loop::Transfer::Write, storage,
                  region_.hull());
  note_host_use(storage, region_.size());
  if (reads()) {
    storage.allocated_host();
    storage.history.read_in_place = true;
    storage.await_in_place(turn.lock, region_.hull(), kind_ != Kind::Read);
    storage.gather(turn.lock, region_);
  } else {
    host_to_overwrite(turn.lock, storage, region_.hull());
  }
  if (kind_ == Kind::Read) return;
  // At the end too, since a launch on other bytes may have copied these to a device meanwhile.
  storage.written(MemoryId::Host, region_);
  kind_ == Kind::End ? storage.on_loan -= region_ : storage.on_loan |= region_;
}

} // namespace clcl::exec
