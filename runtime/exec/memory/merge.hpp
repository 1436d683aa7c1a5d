// The `diff` and `combine` strategies: bytes that several devices may have changed.
#pragma once

#include "exec/memory/storage.hpp"

namespace clcl::exec {

/// Adds to `result` the changes that a device made to `base`, which gave `copy`. All three start
/// at an element of the merge's width.
void fold(const plan::Merge &merge, std::byte *result, const std::byte *base, const std::byte *copy,
          std::uint64_t size);

/// The contested bytes of one storage during one split launch.
class Contest {
public:
  /// Makes every contested byte start out the same for all `devices`. One that cannot take them is
  /// passed to `drop`.
  Contest(Lock &lock, Storage &storage, const plan::Merge &merge, std::span<Device *const> devices,
          const std::function<void(const Device &, const Error &)> &drop);

  struct Writer {
    Device *device;
    Region region;
  };
  /// Merges what the writers did to `region` into the host copy.
  void merge(Lock &lock, const Region &region, std::span<const Writer> writers) const ENGINE_LOCKED;

private:
  Storage &storage_;
  const plan::Merge &merge_;
  /// The bytes before the launch, if a device changes the host copy itself.
  std::shared_ptr<std::byte> snapshot_;
};

} // namespace clcl::exec
