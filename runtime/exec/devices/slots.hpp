#pragma once

#include "exec/drivers/discovery.hpp"
#include "exec/system/cache.hpp"
#include "plan/forecast.hpp"

namespace clcl::exec {

/// Stands for a GPU and its place in the machine, in all processes, whichever devices each uses.
std::uint64_t slot_of(const DeviceInfo &gpu);

/// Remembers which GPUs sit in slow slots, so that a run need not open them to find out.
class Slots {
public:
  enum class Speed : std::uint8_t { Unknown, Fast, Slow };

  explicit Slots(const Settings &settings) : settings_(settings) {}

  Speed speed(const DeviceInfo &gpu) const;
  static Speed speed(const plan::LinkModel &measured);
  void note(const DeviceInfo &gpu, const plan::LinkModel &measured) const;

private:
  const Settings &settings_;
};

} // namespace clcl::exec
