#pragma once

#include "exec/memory/storage.hpp"

namespace clcl::exec {

class Pending;

/// Bytes that a command may read or write. Two commands conflict if one may write what the other
/// claims.
struct Claim {
  /// The address spaces that belong to no storage. Any other is the serial of one.
  enum Space : std::uint64_t {
    HostMemory = 0,
    /// Every command reads it, so one that writes it conflicts with all.
    Everything = UINT64_MAX,
    /// Effects of kernels that footprints do not show, such as printing.
    HiddenEffects = UINT64_MAX - 1,
    /// A byte for each queue, which keeps some of its launches in order.
    Queues = UINT64_MAX - 2,
  };
  std::uint64_t space;
  Range range;
  bool writes;

  /// Storages over the same memory of the program's share their claims.
  static Claim on(const Storage &storage, Range range, bool writes) {
    if (const std::byte *start = storage.external())
      return on_host(start + range.begin, range.size(), writes);
    return {storage.serial(), range, writes};
  }
  static Claim on_host(const std::byte *start, std::uint64_t size, bool writes) {
    const auto address = reinterpret_cast<std::uintptr_t>(start);
    return {HostMemory, {address, address + size}, writes};
  }
  static Claim on_all(Space space, bool writes) { return {space, {0, 1}, writes}; }
};

/// For each claimed byte, the last pending command that writes it and those that read it since.
class ClaimIndex {
public:
  using Command = std::shared_ptr<Pending>;
  /// `live` says whether a command still holds its claims.
  explicit ClaimIndex(bool (*live)(const Pending &)) : live_(live) {}

  /// Adds a claim, and calls `conflict` with each live command that it has to wait for, perhaps
  /// more than once.
  void add(const Claim &claim, const Command &command,
           const std::function<void(const Command &)> &conflict);
  void clear() { segments_.clear(); }

private:
  using Key = std::pair<std::uint64_t, std::uint64_t>; ///< A space, and a byte in it.
  struct Segment {
    std::uint64_t end;
    Command writer = {};
    std::vector<Command> readers = {};
  };
  using Segments = std::map<Key, Segment>;

  /// Returns the first segment from `key` on, and cuts one that reaches across it.
  Segments::iterator cut_at(Key key);
  bool is_live(const Command &command) const { return command && live_(*command); }
  void sweep();

  bool (*live_)(const Pending &);
  Segments segments_;
  std::size_t swept_size_ = 0;
};

} // namespace clcl::exec
