#include "plan/forecast.hpp"

#include "plan/tuning.hpp"

#include <algorithm>

namespace clcl::plan {
namespace {

double transfer_seconds(const LinkModel &link, double rate, const Region &region) {
  return region.empty() ? 0 : link.latency + double(region.size()) / rate;
}

/// Whether the plan's pieces are enqueued from one thread, with no wait for their ends.
bool runs_ahead(const Machine &machine, const Plan &plan) {
  return std::ranges::all_of(plan.merges, &Region::empty, &Merge::contested) &&
         std::ranges::all_of(plan.pieces, [&](const Piece &piece) {
           return machine.devices[*piece.chunk.device].link.relay_rate != 0;
         });
}

} // namespace

std::vector<std::size_t> within_cores(const Machine &machine, std::vector<std::size_t> order) {
  unsigned used = 0;
  std::erase_if(order, [&](std::size_t device) {
    const unsigned cores = machine.devices[device].host_cores;
    if (used != 0 && cores != 0 && used + cores > machine.host_cores) return true;
    used += cores;
    return false;
  });
  return order;
}

Forecast forecast(const Machine &machine, std::span<const StorageState> storages, const Plan &plan,
                  std::span<const double> launch_seconds, Terms terms) {
  Forecast result;
  const bool split = plan.pieces.size() > 1;
  const bool ahead = runs_ahead(machine, plan);
  double copying = 0; // For which staging takes all of the host's cores.
  double serial = split && !ahead ? tuning.hand_over_seconds : 0;
  std::size_t calls = plan.pieces.size();
  // The exchange between GPUs: what each sends of a storage, and the longest time for all of that.
  std::vector<Region> sent(machine.devices.size() * storages.size());
  struct Receiver {
    double seconds = 0;
    bool hides = true;
  };
  std::vector<Receiver> receivers;

  for (const Piece &piece : plan.pieces) {
    const std::size_t device = *piece.chunk.device;
    const DeviceModel &model = machine.devices[device];
    Forecast::Share share{device};
    Receiver &receiver = receivers.emplace_back(Receiver{0, split});
    double upload = 0;
    double download = 0;
    for (std::size_t s = 0; s < storages.size(); ++s) {
      const Directory &directory = *storages[s].directory;
      const auto &[need, own, indivisible] = piece.touches[s];
      const MemoryId memory = storages[s].memory(device);
      Region missing = need - directory.valid(memory);
      const Region &on_host = directory.valid(MemoryId::Host);
      result.on_host = result.on_host && on_host.contains(need);
      std::uint64_t relayed = 0;
      for (const auto &[source, part] : directory.sources(missing - on_host)) {
        const LinkModel &link = machine.devices[device_of(source)].link;
        if (!ahead || link.relay_rate == 0) {
          serial += transfer_seconds(link, link.download_rate, part);
          continue;
        }
        sent[device_of(source) * storages.size() + s] |= part;
        missing -= part;
        relayed += part.size();
        calls += 2;
      }
      receiver.seconds += double(relayed) / (relayed != 0 ? model.link.relay_rate : 1);
      receiver.hides = receiver.hides && relayed * tuning.edge_parts <= need.size();
      if (memory == MemoryId::Host) continue;

      // Contested bytes make the round trip in every launch.
      const Region contested = own & plan.merges[s].contested;
      LinkModel link = model.link;
      if (link.direct_rate != 0 && has(storages[s].direct, device))
        link = {link.latency, link.direct_rate, link.direct_rate};
      const bool paid = storages[s].returns || device != terms.primary;
      upload += transfer_seconds(link, link.upload_rate, paid ? missing | contested : contested);
      serial += transfer_seconds(link, link.download_rate, contested) +
                double(contested.size()) / tuning.merge_rate;
      if (storages[s].returns)
        download += transfer_seconds(link, link.download_rate, own - contested);
      const std::uint64_t bytes = missing.size() + (storages[s].returns ? own.size() : 0);
      share.bytes += bytes;
      if (link.direct_rate != 0 && bytes != 0) {
        share.staged = true;
        copying += paid ? double(bytes) / (tuning.copy_rate * machine.host_cores) : 0;
      }
    }
    // Too few work-groups leave part of a device idle.
    const auto groups = double(plan.division.all().count);
    const double least = terms.proportional ? 0 : std::min(groups, double(model.compute_units));
    const double compute =
        launch_seconds[device] * std::max(least, double(piece.chunk.groups.count)) / groups;
    const double sum = upload + compute + download;
    const double longest = std::max({upload, compute, download});
    share.seconds = model.overlaps ? longest + tuning.unhidden * (sum - longest) : sum;
    result.devices |= only(device);
    result.shares.push_back(share);
  }

  double sending = 0;
  for (std::size_t d = 0; d < machine.devices.size(); ++d) {
    const LinkModel &link = machine.devices[d].link;
    double own = 0;
    for (std::size_t s = 0; s < storages.size(); ++s)
      own += transfer_seconds(link, link.relay_rate, sent[d * storages.size() + s]);
    sending = std::max(sending, own);
  }
  for (std::size_t i = 0; i < result.shares.size(); ++i) {
    Forecast::Share &share = result.shares[i];
    const DeviceModel &model = machine.devices[share.device];
    if (const auto [receiving, hides] = receivers[i]; receiving != 0) {
      const double exchange = sending + model.link.latency + receiving;
      // Barriers between the lanes, and the edges.
      calls += hides ? 4 : 1;
      share.seconds = hides ? std::max(share.seconds, exchange) : share.seconds + exchange;
    }
    share.seconds += model.launch_seconds + copying * model.host_cores / machine.host_cores;
    result.seconds = std::max(result.seconds, share.seconds + serial);
  }
  result.seconds = std::max(result.seconds, double(calls) * tuning.call_seconds);
  return result;
}

} // namespace clcl::plan
