// The platforms and devices that a program sees. A loader asks about them while it initialises,
// when no driver may be loaded, so real devices are looked up only when more is asked.
#pragma once

#include "exec/drivers/discovery.hpp"
#include "exec/system/settings.hpp"
#include "icd/entry.hpp"

#include <deque>

namespace clcl::icd {

class Platform;

/// The compound device or, under `clcl profile`, one real device.
class Device : public Object<Device, _cl_device_id, CL_INVALID_DEVICE> {
public:
  /// `real` is the number of the real device; without it, this is the compound one.
  Device(Platform &platform, cl_device_type matches, std::optional<std::size_t> real)
      : platform_(platform), matches_(matches), real_(real) {}

  Platform &platform() const { return platform_; }
  bool compound() const { return !real_; }
  bool matches(cl_device_type type) const { return (type & matches_) != 0; }

  /// The real devices behind it. Throws if there are none.
  const std::vector<exec::DeviceInfo> &members();
  /// The member that is likely to be the fastest.
  const exec::DeviceInfo &primary();

  /// `Clcl` for a real device, which has no other members.
  exec::Identity identity();
  /// The members whose limits and features it shows.
  std::span<const exec::DeviceInfo> shown() { return exec::shown_members(members(), identity()); }
  /// Whether it shows what the primary has beyond clcl's own features, as a real device does.
  bool shows_primary() { return !compound() || identity() != exec::Identity::Clcl; }
  std::vector<std::string> extensions() {
    return exec::offered_extensions(members(), compound() ? identity() : exec::Identity::Primary);
  }
  bool sub_groups() { return shows_primary() && primary().sub_groups; }
  bool svm() { return shows_primary() && primary().svm; }
  bool spirv() { return shows_primary() && primary().spirv; }

  /// The shown and available members' raw answers to a query; an empty one where a member does not
  /// know it.
  template <class T> std::vector<T> answers(cl_device_info name) {
    std::vector<T> result;
    for (const exec::DeviceInfo &member : shown())
      if (exec::is_available(member.id)) result.push_back(exec::device_info<T>(member.id, name));
    require(!result.empty(), CL_DEVICE_NOT_AVAILABLE);
    return result;
  }
  template <class T> T least(cl_device_info name) { return std::ranges::min(answers<T>(name)); }
  /// As `CL_DEVICE_MEM_BASE_ADDR_ALIGN`, but in bytes.
  std::uint64_t alignment();
  bool images();

private:
  Platform &platform_;
  cl_device_type matches_;
  std::optional<std::size_t> real_;
  exec::Mutex mutex_;
  std::vector<exec::DeviceInfo> members_ GUARDED_BY(mutex_);
  std::optional<exec::Identity> identity_ GUARDED_BY(mutex_);
};

class Platform : public Object<Platform, _cl_platform_id, CL_INVALID_PLATFORM> {
public:
  static std::deque<Platform> &all();
  /// The first platform for a null handle.
  static Platform &from_or_default(cl_platform_id handle);

  /// Rejects an invalid type, and one that no device has.
  std::vector<cl_device_id> devices_of(cl_device_type type);

  std::string name;
  std::string vendor;
  std::string version;
  std::deque<Device> devices;
};

} // namespace clcl::icd
