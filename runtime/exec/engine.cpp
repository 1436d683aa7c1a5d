#include "exec/engine.hpp"

#include "exec/jobs/launch_operation.hpp"

namespace clcl::exec {

Engine::Engine(std::span<const cl_device_id> devices, Settings given)
    : Memories(devices, std::move(given)),
      order_(std::make_shared<Order>(*this, [this](bool wanted)
                                                ENGINE_LOCKED { jobs_->dispatch(wanted); })),
      fusions_(std::make_unique<Fusions>(*this)),
      jobs_(std::make_unique<JobQueue>(*this, *order_, *fusions_)),
      loops_(std::make_unique<Loops>(*this)) {
  subscription_.emplace(recorder(), settings(), [this] {
    if (birthplace().inherited() || exit_interrupted_a_call()) return;
    try {
      // A deferred command may have held the last reference, and cannot wait for itself.
      const bool ending = weak_from_this().expired();
      if (!ending) order_->drain();
      for (std::size_t i = 0; i < size(); ++i) device(i).issued().wait_ignoring_errors();
      if (const Lock lock(mutex()); ending && !order_->idle()) return;
      order_->finish();
    } catch (const Error &error) {
      warn(error.what());
    }
  });
}

Engine::~Engine() {
  optional_builds().drain();
  for (std::size_t i = 0; i < size(); ++i) device(i).background().drain();
}

void Engine::flush() {
  if (birthplace().abandoned()) return;
  order_->flush();
  for (std::size_t i = 0; i < size(); ++i)
    if (!device(i).info().starts_unflushed) device(i).issued().flush();
}

void run(const Launch &launch, const Command &command) {
  const Engine &engine = Engine::of(launch.kernel->members());
  const Placement &placement = command.placement;
  const bool placed = placement.device || placement.job_devices != 0;
  LaunchOperation operation(launch,
                            placed ? std::nullopt : std::optional(placement.lane.value_or(0)),
                            engine.jobs(), engine.loops());
  engine.order().submit(operation, command);
}

std::byte *host_address(Storage &storage) {
  const Lock lock(storage.memories()->mutex());
  return storage.allocated_host();
}

void outlast_transfers(const Storage &storage) {
  if (!storage.memories()->birthplace().abandoned())
    Engine::of(*storage.memories()).order().flights_over(storage).wait_ignoring_errors();
}

void give_back(Storage &storage) {
  if (storage.memories()->birthplace().abandoned()) return;
  GiveBack operation(storage);
  // With a queue of its own, it leaves the failures of other commands to a caller that can throw.
  Frontier own;
  Engine::of(*storage.memories()).order().submit(operation, {.queue = &own});
}

} // namespace clcl::exec
