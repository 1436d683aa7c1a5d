// What timing has shown about a kernel on one set of devices.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace clcl::plan {

/// A running mean of measurements that a cold start or a busy moment can only inflate.
struct Estimate {
  static constexpr std::uint32_t most_rejected = 2;

  double value = 0;
  std::uint32_t samples = 0;
  std::uint32_t rejected = 0; ///< Outliers in a row.

  void add(double sample);
  /// Has the next sample believed, however high it is.
  void doubt() { rejected = most_rejected; }
  explicit operator bool() const { return samples != 0; }
};

/// Launches that are alike enough to share their rates.
struct Shape {
  /// The logarithms of the number of work-items and of the work of each, in half octaves.
  std::int32_t items = 0;
  std::int32_t work = 0;
  std::uint64_t group_size = 1;

  static Shape of(double items, double work, std::uint64_t group_size);
  auto operator<=>(const Shape &) const = default;
};

/// A set of devices, one bit each.
using DeviceSet = std::uint64_t;
inline constexpr std::size_t most_devices = 64;
constexpr DeviceSet only(std::size_t device) { return DeviceSet(1) << device; }
constexpr bool has(DeviceSet set, std::size_t device) { return (set >> device & 1) != 0; }
/// The devices' numbers in words, such as "0, 1 and 3".
std::string list_of(DeviceSet devices);

struct Timings {
  /// By device, the seconds for one unit of one work-item's work: when it ran by itself, and when
  /// it ran a share beside others.
  std::vector<Estimate> alone;
  std::vector<Estimate> beside;
  /// The measured time of a launch over its forecast, which shows what the forecast cannot, such as
  /// devices that compete for cores or for memory bandwidth.
  std::map<DeviceSet, Estimate> corrections;
  std::uint64_t decisions = 0;
  /// Spent in launches, as forecast, since the devices left out were last given another chance.
  double seconds = 0;

  bool knows(std::size_t device) const { return alone[device] || beside[device]; }
  /// 1 or less until a set has been measured twice, since its first run is often a cold one.
  double correction(DeviceSet devices) const;
  /// Counts a decision for `chosen`. Now and then, forgets what speaks against the other devices,
  /// except `primary`, so that they are tried again.
  void note_decision(DeviceSet chosen, std::size_t primary);
};

class KernelHistory {
public:
  explicit KernelHistory(std::size_t devices) : devices_(devices) {}

  /// A new shape starts from the rates of a known one that is close to it.
  Timings &timings(const Shape &shape);
  const std::map<Shape, Timings> &shapes() const { return shapes_; }

private:
  std::size_t devices_;
  std::map<Shape, Timings> shapes_;
};

} // namespace clcl::plan
