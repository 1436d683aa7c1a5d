#include "exec/memory/merge.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace clcl::exec {
namespace {

using metadata::AtomicOp;

/// Bounds the scratch memory of a merge.
constexpr std::uint64_t bytes_per_round = 16 << 20;
constexpr std::uint64_t bytes_per_fold = 512 << 10;

/// Works on fixed-size batches, which compilers turn into vector instructions at any alignment.
template <class T, class Function>
void fold_each(std::byte *result, const std::byte *base, const std::byte *copy, std::uint64_t size,
               Function function) {
  const auto batch = [&]<std::size_t Count>(std::uint64_t at, std::array<T, Count> ours) {
    std::array<T, Count> before;
    std::array<T, Count> theirs;
    std::memcpy(ours.data(), result + at, sizeof ours);
    std::memcpy(before.data(), base + at, sizeof ours);
    std::memcpy(theirs.data(), copy + at, sizeof ours);
    for (std::size_t i = 0; i < Count; ++i) ours[i] = T(function(ours[i], before[i], theirs[i]));
    std::memcpy(result + at, ours.data(), sizeof ours);
  };
  std::uint64_t at = 0;
  for (; at + 64 <= size; at += 64) batch(at, std::array<T, 64 / sizeof(T)>{});
  for (; at + sizeof(T) <= size; at += sizeof(T)) batch(at, std::array<T, 1>{});
}

/// Takes floats or doubles as their bits. A copy that has not changed adds nothing, even to
/// infinity.
template <class T> T add_floats(T ours, T before, T theirs) {
  using Real = std::conditional_t<sizeof(T) == sizeof(float), float, double>;
  if (theirs == before || ours == before) return theirs == before ? ours : theirs;
  return std::bit_cast<T>(std::bit_cast<Real>(ours) +
                          (std::bit_cast<Real>(theirs) - std::bit_cast<Real>(before)));
}

template <class T>
void fold_as(const plan::Merge &merge, std::byte *result, const std::byte *base,
             const std::byte *copy, std::uint64_t size) {
  using Signed = std::make_signed_t<T>;
  const auto each = [&](auto function) { fold_each<T>(result, base, copy, size, function); };
  switch (*merge.strategy) {
  case plan::MergeStrategy::Slice:
  case plan::MergeStrategy::Packed:
  case plan::MergeStrategy::Append: throw std::logic_error("this strategy folds nothing");
  case plan::MergeStrategy::Diff:
    return each([](T ours, T before, T theirs) { return theirs != before ? theirs : ours; });
  case plan::MergeStrategy::Combine: break;
  }
  switch (merge.operation) {
  case AtomicOp::Add:
    return each([](T ours, T before, T theirs) { return ours + theirs - before; });
  case AtomicOp::Xor:
    return each([](T ours, T before, T theirs) { return ours ^ theirs ^ before; });
  case AtomicOp::And: return each([](T ours, T, T theirs) { return ours & theirs; });
  case AtomicOp::Or: return each([](T ours, T, T theirs) { return ours | theirs; });
  case AtomicOp::UMin: return each([](T ours, T, T theirs) { return std::min(ours, theirs); });
  case AtomicOp::UMax: return each([](T ours, T, T theirs) { return std::max(ours, theirs); });
  case AtomicOp::SMin:
    return each([](Signed ours, T, Signed theirs) { return std::min(ours, theirs); });
  case AtomicOp::SMax:
    return each([](Signed ours, T, Signed theirs) { return std::max(ours, theirs); });
  case AtomicOp::FAdd:
    if constexpr (sizeof(T) >= sizeof(float)) return each(add_floats<T>);
    [[fallthrough]];
  case AtomicOp::Other: throw std::logic_error("no strategy folds this atomic operation");
  }
}

} // namespace

void fold(const plan::Merge &merge, std::byte *result, const std::byte *base, const std::byte *copy,
          std::uint64_t size) {
  switch (merge.width) {
  case 1: return fold_as<std::uint8_t>(merge, result, base, copy, size);
  case 2: return fold_as<std::uint16_t>(merge, result, base, copy, size);
  case 4: return fold_as<std::uint32_t>(merge, result, base, copy, size);
  default: return fold_as<std::uint64_t>(merge, result, base, copy, size);
  }
}

Contest::Contest(Lock &lock, Storage &storage, const plan::Merge &merge,
                 std::span<Device *const> devices,
                 const std::function<void(const Device &, const Error &)> &drop)
    : storage_(storage), merge_(merge) {
  // Bytes that were never written differ between memories until the host's count as contents.
  storage.allocated_host();
  storage.await_in_place(lock, merge.contested.hull(), true);
  storage.written(MemoryId::Host, merge.contested & storage.directory().undefined());
  storage.gather(lock, merge.contested);
  const auto in_place = [&](const Device *device) {
    return storage.memory(*device) == MemoryId::Host;
  };
  if (std::ranges::none_of(devices, in_place) || std::ranges::all_of(devices, in_place)) return;

  for (Device *device : devices) {
    try {
      storage.supply(lock, device->lane(), merge.contested & storage.window(*device));
    } catch (const Error &error) {
      drop(*device, error);
    }
  }
  snapshot_ = reuse_host(merge.contested.hull().end);
  const std::byte *const host = storage.allocated_host();
  const Unlocked unlocked(lock);
  for (const Stripes &row : merge.contested.stripes())
    copy_in_parallel({snapshot_.get() + row.offset}, {host + row.offset}, row);
}

void Contest::merge(Lock &lock, const Region &region, std::span<const Writer> writers) const {
  const Time start = now();
  Memories &memories = *storage_.memories();
  const std::uint64_t round = std::min(bytes_per_round, region.hull().size());
  const std::shared_ptr<std::byte> scratch = reuse_host(2 * round);
  std::byte *const copy = scratch.get() + round;
  std::byte *const host = storage_.allocated_host();
  const auto fold_part = [&](const Device &device, const Stripes &part,
                             const std::byte *base) ENGINE_LOCKED {
    const DeviceBuffer from = storage_.buffer(device);
    const Fence after = storage_.pending(device, {part.offset, part.end()}, false);
    const Unlocked unlocked(lock);
    memories.link(device.index())
        .download(memories.device(device.index()).lane(), from.buffer, from.locate(part), {copy},
                  after);
    const Blocks shares(part, bytes_per_fold);
    parallel_for(shares.size(), host_cores(), [&](std::size_t share) {
      const Stripes bytes = shares[share].stripes;
      const std::uint64_t at = bytes.offset - part.offset;
      if (merge_.parts.empty())
        fold(merge_, host + bytes.offset, base + at, copy + at, bytes.length);
      for (const plan::Merge &alike : merge_.parts)
        for (const Stripes &rows : (alike.contested & Region(bytes)).stripes())
          for (std::uint64_t row = rows.offset; row < rows.end(); row += rows.pitch)
            fold(alike, host + row, base + (row - part.offset), copy + (row - part.offset),
                 rows.length);
    });
  };
  for (const Stripes &row : region.stripes()) {
    const Blocks rounds(row, round);
    for (std::size_t i = 0; i < rounds.size(); ++i) {
      const Stripes block = rounds[i].stripes;
      if (!snapshot_) copy_in_parallel({scratch.get()}, {host + block.offset}, block);
      const std::byte *base = snapshot_ ? snapshot_.get() + block.offset : scratch.get();
      for (const Writer &writer : writers)
        if (storage_.memory(*writer.device) != MemoryId::Host)
          for (const Stripes &part : (writer.region & Region(block)).stripes())
            fold_part(*writer.device, part, base + (part.offset - block.offset));
    }
  }
  storage_.written(MemoryId::Host, region);
  memories.recorder().add({Activity::Kind::Merge,
                           plan::strategy_names[std::size_t(*merge_.strategy)],
                           std::nullopt,
                           {start, now()},
                           region.size()});
}

} // namespace clcl::exec
