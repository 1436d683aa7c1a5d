// How long a plan would take, from rates, transfer costs and where the data is.
#pragma once

#include "plan/directory.hpp"
#include "plan/history.hpp"
#include "plan/merge_plan.hpp"

namespace clcl::plan {

struct LinkModel {
  double latency = 0;       ///< Seconds for any transfer.
  double upload_rate = 8e9; ///< Bytes a second.
  double download_rate = 8e9;
  /// If the link's rates are those of staging, which occupies the host's cores: the rate without.
  double direct_rate = 0;
  /// Set for a GPU that exchanges bytes with others through pinned memory: the exchange's rate.
  double relay_rate = 0;
};

/// What the planner knows of a device, whatever the kernel.
struct DeviceModel {
  /// Devices of one kind are taken to be equally fast until timing says otherwise.
  std::size_t kind = 0;
  double nominal_speed = 1;
  /// The work-items that it takes to reach the device's full speed.
  std::uint64_t saturation = 1;
  std::uint64_t compute_units = 1;
  unsigned host_cores = 0;      ///< The host's cores that its kernels occupy.
  double launch_seconds = 1e-5; ///< For one piece, besides its work.
  bool overlaps = false;        ///< Whether it can transfer and compute at once.
  LinkModel link = {};
  bool gpu = false;
  /// Set if the driver compiles a kernel when it is first launched.
  double first_launch_seconds = 0;
};

struct Machine {
  std::vector<DeviceModel> devices;
  unsigned host_cores = 1;
};

struct StorageState {
  const Directory *directory = nullptr;
  /// The devices that work on the host's copy.
  DeviceSet in_place = 0;
  /// Whether the host is expected to use it before another launch does.
  bool returns = true;
  /// The devices that reach the host's copy without staging.
  DeviceSet direct = 0;

  MemoryId memory(std::size_t device) const {
    return (in_place >> device & 1) != 0 ? MemoryId::Host : memory_of(device);
  }
};

struct Forecast {
  struct Share {
    std::size_t device = 0;
    double seconds = 0;
    std::uint64_t bytes = 0; ///< To move in and out, if the results go back to the host.
    bool staged = false;     ///< Whether some of them pass through the host's cores.
  };
  std::vector<Share> shares;
  DeviceSet devices = 0;
  double seconds = 0;
  /// Whether every device could fetch any piece's data from the host.
  bool on_host = true;
};

struct Terms {
  /// If given, this device gets for free the storages that do not return to the host, since the
  /// plain program sends them there too.
  std::optional<std::size_t> primary = {};
  /// Whether a piece that is too small to fill its device still takes only its part of the time. A
  /// forecast that will be held to a measurement can afford to hope so.
  bool proportional = false;
};

/// For a plan with one piece a device. `launch_seconds` is each device's time for the whole launch.
Forecast forecast(const Machine &machine, std::span<const StorageState> storages, const Plan &plan,
                  std::span<const double> launch_seconds, Terms terms = {});

/// Takes devices from the front of `order` as long as the host has cores for them.
std::vector<std::size_t> within_cores(const Machine &machine, std::vector<std::size_t> order);

} // namespace clcl::plan
