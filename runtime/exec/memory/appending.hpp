// The `append` strategy: lists to which several devices add entries.
#pragma once

#include "exec/memory/storage.hpp"

namespace clcl::exec {

/// The lists of one split launch. It refers to the plan and to the storages.
class Appending {
public:
  /// Reads the counters, before any piece runs.
  Appending(Lock &lock, const plan::Plan &plan, std::span<Storage *const> storages);

  /// Why the `devices` cannot share the lists now, or null.
  const char *obstacle(std::span<Device *const> devices) const;
  /// Puts the new entries of the `devices`, which have run pieces, one behind the other in the host
  /// copies, as far as they fit. Those that were made in place are there already.
  void merge(Lock &lock, std::span<Device *const> devices) const ENGINE_LOCKED;

private:
  /// Copies bytes that a device has in its own memory.
  void fetch(Lock &lock, Device &device, std::uint32_t storage, Range range,
             void *to) const ENGINE_LOCKED;

  const plan::Plan &plan_;
  std::span<Storage *const> storages_;
  std::vector<std::uint64_t> starts_; ///< By list.
};

} // namespace clcl::exec
