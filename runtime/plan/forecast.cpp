#include "plan/forecast.hpp"

#include <algorithm>

namespace clcl::plan {
namespace {

/// Waking another device's thread, and being woken by it.
constexpr double hand_over_seconds = 60e-6;
/// Bytes a second for comparing or folding one device's copy.
constexpr double merge_rate = 3e9;
/// Bytes a second that one core stages.
constexpr double copy_rate = 2.5e9;
/// What overlapping leaves of the shorter stages: the first piece's upload, the last one's
/// download, and their competition for the host's memory.
constexpr double unhidden = 0.4;

double transfer_seconds(const LinkModel &link, double rate, const Region &region) {
  return region.empty() ? 0 : link.latency + double(region.size()) / rate;
}

} // namespace

Forecast forecast(const Machine &machine, std::span<const StorageState> storages, const Plan &plan,
                  std::span<const double> launch_seconds, bool amortised) {
  Forecast result;
  double copying = 0; // For which staging takes all of the host's cores.
  double serial = plan.pieces.size() > 1 ? hand_over_seconds : 0;
  for (const Piece &piece : plan.pieces) {
    const std::size_t device = *piece.chunk.device;
    const DeviceModel &model = machine.devices[device];
    Forecast::Share share{device};
    double upload = 0;
    double download = 0;
    for (std::size_t s = 0; s < storages.size(); ++s) {
      const Directory &directory = *storages[s].directory;
      const auto &[need, own] = piece.touches[s];
      const MemoryId memory = storages[s].memory(device);
      const double weight = amortised ? 1 / storages[s].horizon : 1;
      const Region missing = need - directory.valid(memory);
      const Region &on_host = directory.valid(MemoryId::Host);
      result.on_host = result.on_host && on_host.contains(need);
      for (const auto &[source, part] : directory.sources(missing - on_host)) {
        const LinkModel &link = machine.devices[device_of(source)].link;
        serial += weight * transfer_seconds(link, link.download_rate, part);
      }
      if (memory == MemoryId::Host) continue;

      // Contested bytes make the round trip in every launch.
      const Region contested = own & plan.merges[s].contested;
      LinkModel link = model.link;
      if (link.direct_rate != 0 && (storages[s].direct >> device & 1) != 0)
        link = {link.latency, link.direct_rate, link.direct_rate};
      upload += transfer_seconds(link, link.upload_rate, contested) +
                weight * transfer_seconds(link, link.upload_rate, missing - contested);
      serial += transfer_seconds(link, link.download_rate, contested) +
                double(contested.size()) / merge_rate;
      if (amortised || storages[s].horizon <= 1)
        download += weight * transfer_seconds(link, link.download_rate, own - contested);
      const std::uint64_t bytes = missing.size() + (storages[s].horizon <= 1 ? own.size() : 0);
      share.bytes += bytes;
      if (link.direct_rate != 0 && bytes != 0) {
        share.staged = true;
        copying += weight * double(bytes) / (copy_rate * machine.host_cores);
      }
    }
    // Too few work-groups leave part of a device idle.
    const auto groups = double(plan.division.all().count);
    const double least = std::min(groups, double(model.compute_units));
    const double compute =
        launch_seconds[device] * std::max(least, double(piece.chunk.groups.count)) / groups;
    const double sum = upload + compute + download;
    const double longest = std::max({upload, compute, download});
    share.seconds =
        model.launch_seconds + (model.overlaps ? longest + unhidden * (sum - longest) : sum);

    result.devices |= DeviceSet(1) << device;
    result.shares.push_back(share);
  }
  for (Forecast::Share &share : result.shares) {
    share.seconds += copying * machine.devices[share.device].host_cores / machine.host_cores;
    result.seconds = std::max(result.seconds, share.seconds + serial);
  }
  return result;
}

} // namespace clcl::plan
