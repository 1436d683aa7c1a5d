#pragma once

#include "exec/devices/device.hpp"
#include "exec/system/cache.hpp"

namespace clcl::exec {

/// Remembers which of several GPUs that look equally fast is the one to start on. Another may sit
/// in a slow slot or be throttled, which only opening and timing it shows. Thread-safe.
class Favourite {
public:
  Favourite(const Settings &settings, std::span<const Device *const> equals);

  /// The device that an earlier run has chosen, or null.
  const Device *load() const;
  /// Does nothing unless the device is one of the equals.
  void store(const Device &device) const;

private:
  Cache cache_;
  std::string key_ = "favourite GPU 1";
  std::vector<std::pair<const Device *, std::string>> slots_;
};

} // namespace clcl::exec
