#include "exec/launch/split_run.hpp"

#include "exec/memory/merge.hpp"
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
    for (Device *device : options_.devices) enlist(*device);
    for (std::size_t s = 0; s < storages_.size(); ++s) stage(s);
    for (Device *device : options_.devices) start_runners(*device);
    work(*options_.devices[0]);
    {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return running_ == 0 && !dispenser_.reserved(); });
      closed_ = true;
      leave_over(dispenser_.withdraw_common());
    }
    for (Device *device : options_.devices) account_for(*device);
    for (std::size_t s = 0; s < storages_.size(); ++s) commit(s);
    return std::move(outcome_);
  }

private:
  struct Member {
    std::vector<DeviceBuffer> buffers;
    /// By storage: what is or will be in its memory beyond what the directory says.
    std::vector<Region> present;
    std::vector<Region> written;
    std::vector<std::size_t> pieces; ///< Those that wrote it.
    std::optional<Error> failure;
    /// Whether what it has written cannot be trusted or reached, so that its pieces must run again.
    bool spoiled = false;
    /// Its pieces' kernels start in the order in which they were taken, since a piece relies on
    /// the uploads of those before it.
    std::size_t taken = 0;
    std::size_t started = 0;
  };

  /// With several threads, one piece's transfers overlap another's kernel.
  void start_runners(Device &device) {
    const bool overlaps = launch_.engine().link(device.index()).staging() != nullptr &&
                          plan_->pieces.size() > options_.devices.size();
    std::size_t threads = &device == options_.devices[0] ? 1 : 0;
    try {
      for (; threads < (overlaps ? Device::most_runners : 1); ++threads)
        device.runner(threads).post([self = shared_from_this(), &device,
                                     build = launch_.kernel().program().request(device)] {
          build.wait();
          self->work(device);
        });
    } catch (const std::exception &) {
      // The threads that have started refer to the launch, so this must not throw.
      const std::lock_guard lock(mutex_);
      if (threads == 0) drop(device, current_error());
    }
  }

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
      contests_[s].emplace(storage, plan_->merges[s], options_.devices,
                           [&](const Device &device, const Error &error) { drop(device, error); });
    writes_back_.push_back(storage.habit.writes_back() && !contests_[s]);
    storage.habit.note_launch(
        options_.devices.size() == 1 ? std::optional(options_.devices[0]->index()) : std::nullopt);
  }

  void enlist(Device &device) {
    Member &member = members_[device.index()];
    member.present.resize(storages_.size());
    member.written.resize(storages_.size());
    // Where memory is short, a launch runs in rounds of one piece a device.
    const auto own = std::ranges::find(plan_->pieces, device.index(),
                                       [](const Piece &piece) { return piece.chunk.device; });
    try {
      member.buffers = launch_.allocate(
          device, own != plan_->pieces.end() ? own->touches : std::span<const plan::Touch>());
    } catch (const Error &error) {
      drop(device, error);
    }
  }

  void leave_over(const std::vector<std::size_t> &pieces) {
    for (const std::size_t piece : pieces)
      outcome_.left_over.push_back(plan_->pieces[piece].chunk.groups);
  }

  void drop(const Device &device, const Error &error) {
    if (Member &member = members_[device.index()]; !member.failure) member.failure = error;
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

  /// Calls `step` without the lock. If it throws, the device is dropped.
  template <class Step>
  bool attempt(const Device &device, std::unique_lock<std::mutex> &lock, Step step) {
    lock.unlock();
    try {
      step();
      lock.lock();
      return true;
    } catch (const std::exception &) {
      lock.lock();
      drop(device, current_error());
      return false;
    }
  }

  void run_piece(Device &device, std::size_t index, std::unique_lock<std::mutex> &lock) {
    const Piece &piece = plan_->pieces[index];
    Member &member = members_[device.index()];
    const std::size_t turn = member.taken++;
    std::vector<std::size_t> separate; // The storages of which it has a copy of its own.
    std::vector<Region> uploads(storages_.size());
    for (std::size_t s = 0; s < storages_.size(); ++s) {
      if (storages_[s]->memory(device) == MemoryId::Host) continue;
      separate.push_back(s);
      uploads[s] = missing(device, piece, s);
      member.present[s] |= uploads[s] | piece.touches[s].own;
    }

    attempt(device, lock, [&] {
      for (const std::size_t s : separate) storages_[s]->upload(device, uploads[s]);
    });
    changed_.wait(lock, [&] { return member.started == turn; });
    Sequence last = 0;
    const auto computing = std::make_shared<Time>(0);
    const Watch watch{.on_done = [computing](Interval time) { *computing += time.duration(); }};
    const bool enqueued = !member.failure && attempt(device, lock, [&] {
      for (const plan::Box &box : plan_->division.boxes(piece.chunk.groups))
        last = launch_.enqueue(device, member.buffers, box, watch);
    });
    if (++member.started != member.taken) changed_.notify_all();
    if (last == 0) return leave_over({index});

    if (!attempt(device, lock, [&] { device.wait(last); }) || !enqueued) member.spoiled = true;
    if (!member.failure)
      attempt(device, lock, [&] {
        for (const std::size_t s : separate)
          if (writes_back_[s]) storages_[s]->download(device, piece.touches[s].own);
      });
    member.pieces.push_back(index);
    for (std::size_t s = 0; s < storages_.size(); ++s) {
      storages_[s]->copied(storages_[s]->memory(device), uploads[s]);
      member.written[s] |= piece.touches[s].own;
    }
    outcome_.shares[device.index()].groups += piece.chunk.groups.count;
    outcome_.shares[device.index()].computing += *computing;
  }

  void account_for(Device &device) {
    Member &member = members_[device.index()];
    if (!member.failure) return;
    launch_.kernel().refused(device, launch_.grid().local, *member.failure);
    member.spoiled = member.spoiled || (device.failed() && !device.in_place());
    if (!member.spoiled) return;
    leave_over(member.pieces);
    outcome_.shares[device.index()] = {};
  }

  /// Hands each written byte to its writer, and merges those that have several.
  void commit(std::size_t s) {
    Storage &storage = *storages_[s];
    std::vector<Contest::Writer> writers;
    Region seen;
    Region shared;
    for (Device *device : options_.devices) {
      const Member &member = members_[device->index()];
      if (member.spoiled || member.written[s].empty()) continue;
      writers.push_back({device, member.written[s]});
      if (contests_[s]) shared |= seen & member.written[s], seen |= member.written[s];
    }
    for (const auto &[device, region] : writers) {
      storage.written(storage.memory(*device), region - shared);
      if (writes_back_[s] && !members_[device->index()].failure)
        storage.copied(MemoryId::Host, region);
    }
    if (!shared.empty()) contests_[s]->settle(shared, writers);

    // Their pieces can run again only if other memories still hold what those read.
    for (Device *device : options_.devices) {
      const Member &member = members_[device->index()];
      if (!member.spoiled) continue;
      storage.discard(storage.memory(*device), member.written[s]);
      if (writes_back_[s]) storage.discard(MemoryId::Host, member.written[s]);
    }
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
  /// By storage: whether each piece's results go to the host copy as soon as they are there.
  std::vector<bool> writes_back_;
  std::size_t running_ = 0;
  bool closed_ = false;
  SplitOutcome outcome_;
};

} // namespace

SplitOutcome run_split(const BoundLaunch &launch, const std::shared_ptr<const plan::Plan> &plan,
                       const SplitOptions &options) {
  return std::make_shared<SplitRun>(launch, plan, options)->execute();
}

} // namespace clcl::exec
