#pragma once

#include "exec/jobs/fusion.hpp"
#include "exec/jobs/job.hpp"
#include "exec/order/order.hpp"

namespace clcl::exec {

/// Chooses which of the launches that conflict with no other starts next, where, and fused with
/// which. A launch becomes a job only if there is other work that it could overlap; otherwise the
/// queue stays empty and costs nothing.
class JobQueue {
public:
  JobQueue(Memories &memories, Order &order, Fusions &fusions);

  /// Whether all launches that can wait are held back, to be fused in pairs.
  bool pairs() const { return pairs_; }
  bool empty() const ENGINE_LOCKED { return jobs_.empty() && pinned_.empty(); }
  /// Whether a launch that conflicts with no pending command should become a job.
  bool wants(const BoundLaunch &launch, const Placement &placement) ENGINE_LOCKED;
  /// With `pairs`, keeps a place for a job that may still conflict with others.
  void announce(Job &job) ENGINE_LOCKED;
  /// Takes a job that conflicts with no other, and holds its command back until its turn.
  void add(Job &job, Pending &command) ENGINE_LOCKED;
  /// Starts the jobs that should start now. With `wanted`, every job so far starts in time with no
  /// further call.
  void dispatch(bool wanted) ENGINE_LOCKED;
  /// Runs a job in its turn. It then goes on as an ordinary launch if `run_alone` is called, with
  /// the device to try first, if there is one.
  void run(Job &job, Turn &turn, const std::function<void(Device *)> &run_alone) ENGINE_LOCKED;

private:
  /// Orders the jobs that the caller has chosen devices for.
  using Rank = std::pair<std::uint64_t, std::uint64_t>;

  bool has_company(const BoundLaunch &launch, const Placement &placement) const ENGINE_LOCKED;
  void size_up(Job &job) const ENGINE_LOCKED;
  bool awaits_shared_input(const Job &job) const ENGINE_LOCKED;
  std::vector<plan::Station> stations() const ENGINE_LOCKED;
  bool start_next() ENGINE_LOCKED;
  bool start_pinned(std::span<const plan::Station> stations) ENGINE_LOCKED;
  void start_pair() ENGINE_LOCKED;
  /// Starts the job on `device`. If that is null, the job has the machine to itself.
  void start(Job &job, Device *device) ENGINE_LOCKED;
  void find_partner(Job &first, std::span<Job *const> waiting) ENGINE_LOCKED;
  bool prepare_pair(Job &job, Lock &lock) ENGINE_LOCKED;
  /// Runs the job while others may be running. Returns false if it has not run.
  bool run_beside_others(Job &job, Turn &turn) ENGINE_LOCKED;

  Memories &memories_;
  Order &order_;
  Fusions &fusions_;
  const bool overlaps_; ///< Whether two launches can run at once at all.
  const bool pairs_;

  std::list<Job *> jobs_ ENGINE_DATA; ///< In order of arrival.
  /// The jobs for chosen devices that have not started, by those devices.
  std::map<plan::DeviceSet, std::map<Rank, Job *>> pinned_ ENGINE_DATA;
  std::uint64_t arrivals_ ENGINE_DATA = 0;
  std::uint64_t released_ ENGINE_DATA = 0; ///< The last job that the program has asked for.
  /// How many more launches are expected to have company, since some lately had.
  unsigned crowded_ ENGINE_DATA = 0;
  /// How often fusing each pair would have paid.
  std::map<std::pair<const Kernel *, const Kernel *>, unsigned> sightings_ ENGINE_DATA;
};

} // namespace clcl::exec
