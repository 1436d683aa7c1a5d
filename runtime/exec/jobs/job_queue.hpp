#pragma once

#include "exec/jobs/fusion.hpp"
#include "exec/jobs/job.hpp"
#include "exec/order/order.hpp"

namespace clcl::exec {

/// Chooses which of the launches that conflict with no other starts next, where, and fused with
/// which. A launch becomes a job only if there is other work that it could overlap; otherwise the
/// queue stays empty and costs nothing. It needs the engine's mutex.
class JobQueue {
public:
  JobQueue(Memories &memories, Order &order, Fusions &fusions);

  /// Whether all launches that can wait are held back, to be fused in pairs.
  bool pairs() const { return pairs_; }
  bool empty() const { return jobs_.empty() && pinned_.empty(); }
  /// Whether a launch that conflicts with no pending command should become a job.
  bool wants(const BoundLaunch &launch, const Placement &placement);
  /// With `pairs`, keeps a place for a job that may still conflict with others.
  void announce(Job &job);
  /// Takes a job that conflicts with no other, and holds its command back until its turn.
  void add(Job &job, Pending &command);
  /// Starts the jobs that should start now. With `wanted`, all so far will without any further
  /// call.
  void dispatch(bool wanted);
  /// Runs a job in its turn. It then goes on as an ordinary launch if `run_alone` is called, with
  /// the device to try first, if there is one.
  void run(Job &job, Turn &turn, const std::function<void(Device *)> &run_alone);

private:
  /// Orders the jobs that the caller has chosen devices for.
  using Rank = std::pair<std::uint64_t, std::uint64_t>;

  bool has_company(const BoundLaunch &launch, const Placement &placement) const;
  void size_up(Job &job) const;
  bool awaits_shared_input(const Job &job) const;
  std::vector<plan::Station> stations() const;
  bool start_next();
  bool start_pinned(std::span<const plan::Station> stations);
  void start_pair();
  /// Without a device, the job has the machine to itself.
  void start(Job &job, Device *device);
  void find_partner(Job &first, std::span<Job *const> waiting);
  bool prepare_pair(Job &job, Lock &lock);
  /// Returns false if the job has not run.
  bool run_beside_others(Job &job, Turn &turn);

  Memories &memories_;
  Order &order_;
  Fusions &fusions_;
  const bool overlaps_; ///< Whether two launches can run at once at all.
  const bool pairs_;

  std::list<Job *> jobs_; ///< In order of arrival.
  /// The jobs for chosen devices that have not started, by those devices.
  std::map<plan::DeviceSet, std::map<Rank, Job *>> pinned_;
  std::uint64_t arrivals_ = 0;
  std::uint64_t released_ = 0; ///< The last job that the program has asked for.
  /// How many more launches are expected to have company, since some lately had.
  unsigned crowded_ = 0;
  /// How often fusing each pair would have paid.
  std::map<std::pair<const Kernel *, const Kernel *>, unsigned> sightings_;
};

} // namespace clcl::exec
