// What the front ends use: an engine, and the commands on its kernels and storages.
#pragma once

#include "exec/launch/launch.hpp"
#include "exec/order/order.hpp"
#include "exec/output/reporting.hpp"
#include "exec/transfers/transfer.hpp"

namespace clcl::exec {

class Fusions;
class JobQueue;
class Loops;

/// Devices that work together. Storages and programs belong to one engine and keep it alive.
/// Thread-safe.
class Engine : public Memories {
public:
  Engine(std::span<const cl_device_id> devices, Settings settings);
  ~Engine();
  /// The engine that `members` is a part of.
  static Engine &of(Members &members) { return static_cast<Engine &>(members); }

  Order &order() const { return *order_; }
  Fusions &fusions() const { return *fusions_; }
  JobQueue &jobs() const { return *jobs_; }
  Loops &loops() const { return *loops_; }

  /// Starts the commands that are held back, so that all so far complete with no further call.
  void flush();

private:
  std::shared_ptr<Order> order_;
  std::unique_ptr<Fusions> fusions_;
  std::unique_ptr<JobQueue> jobs_;
  std::unique_ptr<Loops> loops_;
  std::optional<Subscription> subscription_;
};

/// Runs a launch whose range has been checked. One with a schedule of its own must be blocking. If
/// it throws, the launch has changed nothing, or else all that it was to write counts as lost.
void run(const Launch &launch, const Command &command = {});

/// Runs a transfer, whose bounds the caller has checked.
template <class Self> void run(Transfer<Self> &&transfer, const Command &command = {}) {
  Engine::of(transfer.memories()).order().submit(transfer, command);
}

/// The start of the host copy, whose address never changes.
std::byte *host_address(Storage &storage);

/// Waits for the issued transfers that use the host copy as the program's memory.
void outlast_transfers(const Storage &storage);

/// Waits until nothing uses the program's own host copy. The storage must not be used afterwards.
void give_back(Storage &storage);

} // namespace clcl::exec
