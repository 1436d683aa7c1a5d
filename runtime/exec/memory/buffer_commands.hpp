// The commands that move bytes for the user. Callers check the bounds. Thread-safe.
// Where a device fails them, they go through the host's memory.
#pragma once

#include "exec/memory/storage.hpp"

namespace clcl::exec {

constexpr Stripes contiguous(std::uint64_t offset, std::uint64_t size) {
  return {offset, size, size, 1};
}

/// The bytes go to the device that is likely to need them next, or else to the host copy.
void write(Storage &storage, const Stripes &where, Source from, Command &command);

/// The bytes come straight from wherever they are.
void read(Storage &storage, const Stripes &where, Target to);
/// The same for a caller that holds the engine's mutex.
void read_held(Storage &storage, const Stripes &where, Target to);

/// Copies in the memory that holds the source. Both sides have one shape and do not overlap.
void copy(Storage &source, const Stripes &from, Storage &target, const Stripes &to,
          Command &command);

void fill(Storage &storage, const Stripes &where, std::span<const std::byte> pattern,
          Command &command);

/// The start of the host copy, whose address never changes.
std::byte *host_address(Storage &storage);

/// Lets the caller use `region` of the host copy: brings it up to date if it `reads`, and
/// outdates the devices' copies if it `writes`.
void acquire(Storage &storage, const Region &region, bool reads, bool writes);

/// Takes the host's bytes of a `region` that was acquired for writing as its contents.
void end_loan(Storage &storage, const Region &region);

/// Waits until nothing uses the program's own host copy. The storage must not be used afterwards.
void give_back(Storage &storage);

} // namespace clcl::exec
