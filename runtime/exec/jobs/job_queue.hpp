#pragma once

#include "exec/jobs/pairing.hpp"

namespace clcl::exec {

/// Lets independent launches overtake each other and run side by side. A launch becomes a job only
/// if there is other work that it could overlap; otherwise the queue stays empty and costs nothing.
///
/// Every command that uses a storage gets the engine's mutex from `enter`.
class JobQueue {
public:
  using Lock = std::unique_lock<std::mutex>;

  explicit JobQueue(Engine &engine);
  ~JobQueue();

  /// Takes the engine's mutex once no job conflicts with the claims, of which there must be some. A
  /// command that `blocks` would wait for the kernels that use the first. Like the other calls that
  /// wait, it throws the failure of a job that nobody has been told of.
  Lock enter(std::span<const Claim> claims, bool blocks);
  /// The same for a caller that could only swallow such a failure.
  Lock enter_quietly(std::span<const Claim> claims, bool blocks);
  /// Calls `work` without the engine's mutex, for a command that has entered with this claim.
  /// Meanwhile, whatever conflicts with the claim waits, and nothing is evicted.
  void step_aside(const Claim &claim, Lock &lock, const std::function<void()> &work);
  /// Whether large transfers are under way, behind which even a small one may wait long. It needs
  /// the engine's mutex.
  bool congested() const;
  /// Has all jobs start, sooner or later, without any further call.
  void release();
  /// For a thread that is about to wait for these jobs. If one has been dispatched and its own
  /// thread is not awake yet, this one runs it.
  void help(std::span<const std::shared_ptr<Ticket>> wanted);
  /// Waits until the jobs so far are complete or in their devices' own queues.
  void finish();

  /// Holds the launch for fusing, if that is wanted and possible.
  bool hold(const Launch &launch, Command &command);
  /// Takes the engine's mutex for a launch, which may then be bound.
  Lock enter(const Launch &launch);
  /// Takes the launch as a job, or sets `declined`, and returns true. Otherwise it waits until the
  /// launch can run at once.
  bool take(const BoundLaunch &launch, bool may_be_job, Command &command, Lock &lock);
  /// Notes a launch that occupies part of a device's own queue for a noticeable time.
  void note_foreground(double load) { foreground_load_ = load; }

  /// Runs a job as an ordinary launch, and returns what to resolve its ticket with.
  Fence run_in_turn(const Job &job, Lock &lock);

private:
  struct Entry;
  struct Slot;
  using Entries = std::list<Entry>;

  Lock locked() const;
  /// Whether there are neither jobs nor transfers.
  bool empty() const;
  bool takes_jobs() const;

  enum class Among : std::uint8_t { Transfers, All };
  /// Of those that conflict with the claims, or with no claims of all.
  std::vector<std::shared_ptr<Ticket>> tickets(std::span<const Claim> claims,
                                               Among among = Among::All) const;
  void await(std::span<const Claim> claims, Lock &lock, Among among = Among::All);
  /// Waits for them without the mutex, and returns with it.
  static void outlast(std::span<const std::shared_ptr<Ticket>> pending, Lock &lock);
  void report_failure();

  bool has_company(const BoundLaunch &launch) const;
  bool suits(const BoundLaunch &launch) const;
  /// Whether the launch has to wait for all jobs and transfers, because it may evict their storages
  /// or reach them through a stored address.
  bool needs_quiet(const BoundLaunch &launch) const;
  /// Makes it a job, or else returns those that it has to wait for first.
  std::vector<std::shared_ptr<Ticket>> admit(const BoundLaunch &launch, Command &command);
  void size_up(Entry &entry) const;
  bool awaits_shared_input(const Entry &entry) const;
  std::vector<plan::Station> stations() const;
  /// Starts the jobs that should start now.
  void dispatch();
  void find_partner(Batch &batch, Entry &first, std::span<Entry *const> waiting);
  Slot &free_slot(std::size_t device);
  Entries::iterator find(const Job *job);
  /// Both return without the lock.
  void help(std::span<const std::shared_ptr<Ticket>> wanted, Lock &lock);
  void work(Slot &slot, Lock &lock);
  /// False if the jobs have not run, and need a turn of their own.
  bool run_beside_others(Slot &slot, const Batch &batch, Lock &lock);

  Engine &engine_;
  const bool overlaps_; ///< Whether two launches can run at once at all.
  std::optional<Pairing> pairing_;

  // The rest needs the engine's mutex.
  Entries entries_;                                                ///< In order of arrival.
  std::list<std::pair<Claim, std::shared_ptr<Ticket>>> transfers_; ///< Those that stepped aside.
  /// How many more launches are expected to have company, since some lately had.
  unsigned crowded_ = 0;
  double foreground_load_ = 1;
  std::vector<std::shared_ptr<Ticket>> failed_;
  unsigned draining_ = 0;
  /// How often fusing each pair would have paid.
  std::map<std::pair<const Kernel *, const Kernel *>, unsigned> sightings_;
  std::vector<std::unique_ptr<Slot>> slots_;
};

} // namespace clcl::exec
