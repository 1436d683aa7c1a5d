#include "exec/split_run.hpp"

#include "exec/merge.hpp"
#include "plan/dispenser.hpp"

namespace clcl::exec {
namespace {

using plan::Piece;

/// One split launch. While pieces run, the directories keep describing the contents before the
/// launch, so every piece reads those or its own device's results; owners change at the end.
///
/// Threads that arrive after `execute` has returned touch nothing but this object.
class SplitRun : public std::enable_shared_from_this<SplitRun> {
public:
  SplitRun(const BoundLaunch &launch, std::shared_ptr<const plan::Plan> plan,
           const SplitOptions &options)
      : launch_(launch), storages_(launch.storages()), plan_(std::move(plan)), options_(options),
        dispenser_(plan_->pieces, launch.engine().size(), options.group_seconds),
        members_(launch.engine().size()), contests_(storages_.size()) {
    outcome_.shares.resize(members_.size());
  }

  SplitOutcome execute() {
    for (std::size_t s = 0; s < storages_.size(); ++s) stage(s);
    for (Device *device : options_.devices) enlist(*device);
    for (Device *device : options_.devices.size() > 1 ? std::span(options_.devices).subspan(1)
                                                      : std::span<Device *const>())
      device->runner(0).post(
          [self = shared_from_this(), device, build = launch_.kernel().program().request(*device)] {
            build.wait();
            self->work(*device);
          });
    work(*options_.devices[0]);
    {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return running_ == 0 && !dispenser_.reserved(); });
      closed_ = true;
      leave_over(dispenser_.withdraw_common());
    }
    for (std::size_t s = 0; s < storages_.size(); ++s) commit(s);
    if (fatal_) throw Error(*fatal_);
    for (Device *device : options_.devices)
      if (const auto &failure = members_[device->index()].failure)
        launch_.kernel().refused(*device, launch_.grid().local, *failure);
    return std::move(outcome_);
  }

private:
  struct Member {
    std::vector<DeviceBuffer> buffers;
    /// By storage: what is or will be in its memory beyond what the directory says.
    std::vector<Region> present;
    std::vector<Region> written;
    std::optional<Error> failure;
    Time start = 0;
  };

  /// Brings to the host whatever a device may have to fetch, since devices will be busy later.
  void stage(std::size_t s) {
    Storage &storage = *storages_[s];
    std::vector<Region> needs(members_.size() + 1);
    for (const Piece &piece : plan_->pieces)
      needs[piece.chunk.device.value_or(members_.size())] |= piece.touches[s].need;
    Region wanted;
    for (Device *device : options_.devices)
      wanted |= (needs[device->index()] | needs.back()) -
                storage.directory().valid(storage.memory(*device));
    storage.host();
    storage.gather(wanted);
    if (!plan_->merges[s].contested.empty())
      contests_[s].emplace(storage, plan_->merges[s], options_.devices);
    storage.habit.home.reset();
    storage.habit.launched = true;
  }

  void enlist(Device &device) {
    Member &member = members_[device.index()];
    member.present.resize(storages_.size());
    member.written.resize(storages_.size());
    try {
      member.buffers = launch_.allocate(device);
    } catch (const Error &error) {
      drop(device, error);
    }
  }

  void leave_over(const std::vector<std::size_t> &pieces) {
    for (const std::size_t piece : pieces)
      outcome_.left_over.push_back(plan_->pieces[piece].chunk.groups);
  }

  void drop(const Device &device, const Error &error) {
    members_[device.index()].failure = error;
    leave_over(dispenser_.withdraw(device.index()));
  }

  Region missing(const Device &device, const Piece &piece, std::size_t s) const {
    const Storage &storage = *storages_[s];
    return piece.touches[s].need - storage.directory().valid(storage.memory(device)) -
           members_[device.index()].present[s];
  }

  bool reachable(const Device &device, const Piece &piece) const {
    for (std::size_t s = 0; s < storages_.size(); ++s)
      if (!storages_[s]->directory().valid(MemoryId::Host).contains(missing(device, piece, s)))
        return false;
    return true;
  }

  void work(Device &device) {
    std::unique_lock lock(mutex_);
    Member &member = members_[device.index()];
    while (!closed_ && !member.failure) {
      const auto index = dispenser_.next(
          device.index(), [&](const Piece &piece) { return reachable(device, piece); });
      if (!index) break;
      ++running_;
      run_piece(device, *index, lock);
      if (--running_ == 0) changed_.notify_all();
    }
  }

  /// Called with the lock held, which it releases while the device works.
  void run_piece(Device &device, std::size_t index, std::unique_lock<std::mutex> &lock) {
    const Piece &piece = plan_->pieces[index];
    Member &member = members_[device.index()];
    if (member.start == 0) member.start = now();
    std::vector<Region> uploads(storages_.size());
    for (std::size_t s = 0; s < storages_.size(); ++s) {
      if (storages_[s]->memory(device) == MemoryId::Host) continue;
      uploads[s] = missing(device, piece, s);
      member.present[s] |= uploads[s] | piece.touches[s].own;
    }
    lock.unlock();

    Sequence last = 0;
    const auto computing = std::make_shared<Time>(0);
    std::optional<Error> failure;
    try {
      for (std::size_t s = 0; s < storages_.size(); ++s) storages_[s]->upload(device, uploads[s]);
      for (const plan::Box &box : plan_->division.boxes(piece.chunk.groups))
        last = launch_.enqueue(device, member.buffers, box, {.on_done = [computing](Interval time) {
                                 *computing += time.duration();
                               }});
      device.wait(last);
    } catch (...) {
      failure = current_error();
    }

    lock.lock();
    if (failure) {
      drop(device, *failure);
      if (last == 0) return leave_over({index});
      fatal_ = failure;
    }
    for (std::size_t s = 0; s < storages_.size(); ++s) {
      storages_[s]->copied(storages_[s]->memory(device), uploads[s]);
      member.written[s] |= piece.touches[s].own;
    }
    SplitOutcome::Share &share = outcome_.shares[device.index()];
    share.groups += piece.chunk.groups.count;
    share.computing += *computing;
    share.busy = now() - member.start;
  }

  /// Hands each written byte to its writer, and merges those that have several.
  void commit(std::size_t s) {
    Storage &storage = *storages_[s];
    std::vector<Contest::Writer> writers;
    Region seen;
    Region shared;
    for (Device *device : options_.devices) {
      const Region &written = members_[device->index()].written[s];
      if (written.empty()) continue;
      writers.push_back({device, written});
      if (contests_[s]) shared |= seen & written, seen |= written;
    }
    for (const auto &[device, region] : writers) {
      storage.written(storage.memory(*device), fatal_ ? region : region - shared);
      if (fatal_) storage.discard(storage.memory(*device), region);
    }
    if (!shared.empty() && !fatal_) contests_[s]->settle(shared, writers);
  }

  const BoundLaunch &launch_;
  std::span<Storage *const> storages_;
  std::shared_ptr<const plan::Plan> plan_;
  const SplitOptions &options_;

  std::mutex mutex_;
  std::condition_variable changed_;
  plan::Dispenser dispenser_;
  std::vector<Member> members_;
  std::vector<std::optional<Contest>> contests_;
  std::size_t running_ = 0;
  bool closed_ = false;
  std::optional<Error> fatal_;
  SplitOutcome outcome_;
};

} // namespace

SplitOutcome run_split(const BoundLaunch &launch, const std::shared_ptr<const plan::Plan> &plan,
                       const SplitOptions &options) {
  return std::make_shared<SplitRun>(launch, plan, options)->execute();
}

} // namespace clcl::exec
