#include "exec/launch/split_run.hpp"

#include "exec/memory/appending.hpp"
#include "exec/memory/exchange.hpp"
#include "exec/memory/merge.hpp"
#include "plan/dispenser.hpp"

#include <algorithm>

namespace clcl::exec {
namespace {

using plan::Piece;
using plan::tuning;

bool runs_ahead(const BoundLaunch &launch, const plan::Plan &plan,
                const SplitOptions &options) ENGINE_LOCKED {
  const auto by_itself = [](const Device *device) {
    return !device->info().remote && !device->info().runs_inline && !device->in_place();
  };
  for (std::size_t s = 0; s < plan.merges.size(); ++s)
    if (!plan.merges[s].contested.empty() ||
        (plan.merges[s].strategy && launch.storages()[s]->history.writes_back()))
      return false;
  return !launch.kernel().metadata().prints && options.group_seconds.empty() &&
         std::ranges::all_of(options.devices, by_itself) &&
         std::ranges::all_of(plan.pieces, [](const Piece &piece) { return !!piece.chunk.device; });
}

/// For a split that runs ahead: adds to `exchange` what its pieces lack, and sets `awaited` to
/// those bytes, by piece and storage. Returns whether all else can be enqueued without a wait.
bool plan_exchange(const BoundLaunch &launch, const plan::Plan &plan, Exchange &exchange,
                   std::vector<Region> &awaited) ENGINE_LOCKED {
  Memories &memories = launch.memories();
  bool at_once = true;
  awaited.reserve(plan.pieces.size() * plan.merges.size());
  for (const Piece &piece : plan.pieces) {
    Device &device = memories.device(*piece.chunk.device);
    const bool roomy = memories.residency(device.index()).has_room(launch.storages());
    at_once = at_once && roomy && launch.kernel().is_built(device);
    for (std::size_t s = 0; s < piece.touches.size(); ++s) {
      Storage &storage = *launch.storages()[s];
      const Region &need = piece.touches[s].need;
      awaited.emplace_back();
      if (storage.directory().valid(storage.memory(device)).contains(need)) continue;
      if (roomy) awaited.back() = exchange.add(storage, device, need);
      at_once = at_once && storage.supplies_at_once(device, need - awaited.back());
    }
  }
  return at_once;
}

/// Hands the times on once the launch and the commands of all its pieces have let go of it.
struct Stopwatch {
  ~Stopwatch() {
    if (!on_times) return;
    if (ahead) times.duration += times.longest_share();
    on_times(times);
  }
  SplitTimes times;
  bool ahead = false;
  std::function<void(const SplitTimes &)> on_times;
};

/// One split launch. While pieces run, the directories keep describing the contents before the
/// launch, so every piece reads those or its own device's results; owners change at the end.
/// Threads that arrive after `execute` has returned touch nothing but this object.
class SplitRun : public std::enable_shared_from_this<SplitRun> {
public:
  SplitRun(const BoundLaunch &launch, Turn &turn, std::shared_ptr<const plan::Plan> plan,
           const SplitOptions &options)
      : launch_(launch), turn_(turn), storages_(launch.storages()), plan_(std::move(plan)),
        options_(options), ahead_(runs_ahead(launch, *plan_, options)),
        monitor_(launch.memories().monitor()),
        dispenser_(plan_->pieces, launch.memories().size(), options.group_seconds),
        members_(launch.memories().size()), contests_(storages_.size()) {
    outcome_.groups.resize(members_.size());
    if (options.on_times)
      stopwatch_.reset(new Stopwatch{{std::vector<SplitTimes::Share>(members_.size())}, ahead_});
  }

  SplitOutcome execute() ENGINE_LOCKED {
    if (!plan_->lists.empty())
      if (const char *why =
              appending_.emplace(turn_.lock, *plan_, storages_).obstacle(options_.devices)) {
        for (const Piece &piece : plan_->pieces) outcome_.left_over.push_back(piece.chunk.groups);
        outcome_.why = why;
        return std::move(outcome_);
      }
    for (const Device *device : options_.devices) launch_.make_way(turn_, *device);
    for (Device *device : options_.devices) enlist(*device);
    Time start = now();
    Exchange exchange;
    std::vector<Region> awaited;
    const bool enlisted = outcome_.left_over.empty();
    const bool at_once = ahead_ && enlisted && plan_exchange(launch_, *plan_, exchange, awaited);
    exchange.announce();
    if (at_once && plan_->pieces.size() == options_.devices.size()) {
      for (std::size_t s = 0; s < storages_.size(); ++s) note_launch(s);
      run_in_step(exchange, awaited);
    } else {
      exchange.start(turn_.lock);
      for (Device *device : options_.devices) exchange.deliver(turn_.lock, turn_.lane(*device));
      if (!at_once) await_inputs(), start = now();
      for (std::size_t s = 0; s < storages_.size(); ++s) stage(s);
      for (Device *device : options_.devices)
        if (at_once)
          work(turn_.lock, *device);
        else if (device != options_.devices[0])
          attempt(*device, [&] { start_thread(*device); });
      work(turn_.lock, *options_.devices[0]);
    }
    changed_.wait(turn_.lock, [&] { return running_ == 0 && !dispenser_.reserved(); });
    closed_ = true;
    leave_over(dispenser_.withdraw_common());
    commit();
    if (const auto stopwatch = std::move(stopwatch_)) {
      for (std::size_t i = 0; i < members_.size(); ++i)
        stopwatch->times.shares[i].groups = outcome_.groups[i];
      stopwatch->times.duration = now() - start;
      stopwatch->times.complete = outcome_.left_over.empty();
      stopwatch->on_times = options_.on_times;
    }
    return std::move(outcome_);
  }

private:
  struct Started {
    Started(std::size_t index, Lane &lane, std::vector<Operand> given)
        : piece(index), operands(std::move(given)), task(lane, operands) {}
    std::size_t piece;
    std::vector<Operand> operands;
    Task task;
  };
  struct Member {
    std::vector<DeviceBuffer> buffers;
    /// By storage: what its pieces so far write, which the directory does not say yet.
    std::vector<Region> written;
    std::list<Started> tasks;
    std::optional<Error> failure;
    /// Its pieces' kernels start in the order in which they were taken, since a piece relies on the
    /// uploads and results of those before it.
    std::size_t taken = 0;
    std::size_t started = 0;
    bool helped = false; ///< Whether it has `overlapping_threads`.
  };

  /// Earlier kernels should not count towards the time of this launch.
  void await_inputs() const ENGINE_LOCKED {
    Fence writers;
    for (std::size_t s = 0; stopwatch_ && s < storages_.size(); ++s)
      for (const Device *device : options_.devices)
        writers.add(storages_[s]->pending(*device, {0, storages_[s]->size()}, false));
    const Unlocked unlocked(turn_.lock);
    writers.wait_ignoring_errors();
  }

  void enlist(Device &device) ENGINE_LOCKED {
    Member &member = members_[device.index()];
    member.written.resize(storages_.size());
    // Where memory is short, a launch runs in rounds of one piece a device.
    const auto own = std::ranges::find(plan_->pieces, device.index(),
                                       [](const Piece &piece) { return piece.chunk.device; });
    try {
      member.buffers = launch_.allocate(
          turn_.lock, device,
          own != plan_->pieces.end() ? own->touches : std::span<const plan::Touch>());
    } catch (const Error &error) {
      drop(device, error);
    }
  }

  /// Brings to the host whatever a device may have to fetch, since devices will be busy later.
  void stage(std::size_t s) ENGINE_LOCKED {
    Storage &storage = *storages_[s];
    std::vector<Region> needs(members_.size() + 1);
    for (const Piece &piece : plan_->pieces)
      needs[piece.chunk.device.value_or(members_.size())] |= piece.touches[s].need;
    Region wanted;
    for (Device *device : options_.devices)
      wanted |= (needs[device->index()] | needs.back()) -
                storage.directory().valid(storage.memory(*device));
    storage.gather(turn_.lock, wanted);
    if (!plan_->merges[s].contested.empty())
      contests_[s].emplace(turn_.lock, storage, plan_->merges[s], options_.devices,
                           [&](const Device &device, const Error &error) { drop(device, error); });
    note_launch(s);
  }

  void note_launch(std::size_t s) ENGINE_LOCKED {
    Storage &storage = *storages_[s];
    writes_back_.push_back(storage.history.writes_back() && !contests_[s]);
    storage.history.note_launch(
        options_.devices.size() == 1 ? std::optional(options_.devices[0]->index()) : std::nullopt);
  }

  /// Whether one piece's transfers should overlap another's kernel.
  bool streams(const Device &device) const {
    return launch_.memories().link(device.index()).staging() != nullptr &&
           plan_->pieces.size() > options_.devices.size();
  }

  /// Has another thread work for the device.
  void start_thread(Device &device) {
    // A thread may start after the launch is over, and should not keep the program alive.
    Program &program = launch_.kernel().program();
    const auto build =
        program.ready(device) ? std::shared_future<Build>() : program.request(device);
    spawn([self = shared_from_this(), &device, build] {
      if (build.valid()) build.wait();
      Lock lock(self->monitor_->mutex());
      if (!self->closed_) self->work(lock, device);
    });
  }

  /// For a piece whose transfers keep its thread: has other threads go on with the next pieces.
  void call_for_help(Device &device) try {
    if (!streams(device) || std::exchange(members_[device.index()].helped, true)) return;
    for (std::size_t threads = 1; threads < tuning.overlapping_threads; ++threads)
      start_thread(device);
  } catch (const std::exception &) {
    // The threads that there are do it all.
  }

  void leave_over(const std::vector<std::size_t> &pieces) {
    for (const std::size_t piece : pieces)
      outcome_.left_over.push_back(plan_->pieces[piece].chunk.groups);
  }

  void drop(const Device &device, const Error &error) {
    if (Member &member = members_[device.index()]; !member.failure) member.failure = error;
    leave_over(dispenser_.withdraw(device.index()));
  }

  bool reachable(const Device &device, const Piece &piece) const ENGINE_LOCKED {
    for (std::size_t s = 0; s < storages_.size(); ++s) {
      const plan::Directory &directory = storages_[s]->directory();
      if (!directory.valid(MemoryId::Host)
               .contains(piece.touches[s].need - directory.valid(storages_[s]->memory(device)) -
                         members_[device.index()].written[s]))
        return false;
    }
    return true;
  }

  void work(Lock &lock, Device &device) ENGINE_LOCKED {
    std::vector<Task *> unattended;
    // Having enqueued its own share does not make a device free for another's.
    const auto may_steal = [&](const Piece &piece) ENGINE_LOCKED {
      return unattended.empty() && reachable(device, piece);
    };
    for (++running_;;) {
      if (const auto index = members_[device.index()].failure
                                 ? std::nullopt
                                 : dispenser_.next(device.index(), may_steal))
        run_piece(lock, device, *index, unattended);
      else if (unattended.empty())
        break;
      else
        for (Task *task : std::exchange(unattended, {})) finish(lock, *task);
      if (options_.group_seconds.empty() || unattended.size() <= tuning.most_pieces_ahead) continue;
      finish(lock, *unattended.front());
      unattended.erase(unattended.begin());
    }
    if (--running_ == 0) changed_.notify_all();
  }

  /// Calls `step`, unless the device has been dropped. If it throws, the device is.
  template <class Step> void attempt(const Device &device, Step step) ENGINE_LOCKED try {
    if (!members_[device.index()].failure) step();
  } catch (const std::exception &) {
    drop(device, current_error());
  }

  /// Makes the task of a piece, and notes what that is to write.
  Task &make_task(Device &device, std::size_t index) ENGINE_LOCKED {
    const Piece &piece = plan_->pieces[index];
    Member &member = members_[device.index()];
    std::vector<Operand> operands;
    operands.reserve(storages_.size());
    for (std::size_t s = 0; s < storages_.size(); ++s) {
      operands.push_back(Operand::of(*storages_[s], piece.touches[s], writes_back_[s]));
      if (!piece.touches[s].own.empty()) member.written[s] |= piece.touches[s].own;
    }
    return member.tasks.emplace_back(index, turn_.lane(device), std::move(operands)).task;
  }

  /// Enqueues work-groups of a task. With `continues`, commands of this launch come before them.
  void enqueue(Lock &lock, Task &task, std::initializer_list<plan::GroupRange> ranges,
               bool continues, bool last) ENGINE_LOCKED {
    const std::size_t own = task.device().index();
    Watch watch = turn_.watch();
    watch.load = ahead_ ? 1 : 0;
    watch.continues = continues;
    watch.event = watch.event || last;
    if (stopwatch_)
      watch.also_tell([stopwatch = stopwatch_, own,
                       &recorder = launch_.memories().recorder()](const Timer &timer) {
        stopwatch->times.shares[own].computing += Interval(timer).duration();
        recorder.add_build_time(timer.compiling());
      });
    const auto enqueue_all = [&](auto enqueued) {
      for (const plan::GroupRange &groups : ranges)
        for (const plan::Box &box : plan_->division.boxes(groups))
          enqueued(launch_.enqueue(task.lane(), members_[own].buffers, box, watch));
      task.lane().flush();
    };
    task.start(lock, {}, enqueue_all, last);
  }

  /// Runs one piece on each device from this thread. First come the work-groups that need none of
  /// the exchange's bytes, which arrive meanwhile, and then the edges.
  void run_in_step(Exchange &exchange, std::span<const Region> awaited) ENGINE_LOCKED {
    struct Share {
      Task *task;
      plan::GroupRange all, inner;
    };
    Lock &lock = turn_.lock;
    std::vector<Share> waiting;
    // Idle devices get their kernels first, unless those could change what is to be downloaded.
    bool kernels_first = exchange.is_quick();
    for (std::size_t i = 0; i < awaited.size(); ++i)
      if (!awaited[i].empty() && plan_->merges[i % storages_.size()].strategy)
        kernels_first = false;
    if (!kernels_first) exchange.start(lock);
    for (Device *device : options_.devices) {
      const std::size_t index = *dispenser_.next(device->index(), nullptr);
      const auto own = awaited.subspan(index * storages_.size(), storages_.size());
      Task &task = make_task(*device, index);
      const plan::GroupRange all = plan_->pieces[index].chunk.groups;
      const bool waits = !std::ranges::all_of(own, &Region::empty);
      const plan::GroupRange inner =
          waits ? launch_.kernel().plans().inner(launch_.facts(), plan_->division, all, own) : all;
      if (waits) waiting.push_back({&task, all, inner});
      attempt(*device, [&]() ENGINE_LOCKED {
        task.supply(lock, own);
        if (inner.count != 0) enqueue(lock, task, {inner}, false, inner == all);
      });
    }
    if (kernels_first) exchange.start(lock);
    for (const auto &[task, all, inner] : waiting)
      exchange.deliver(lock, inner.count != 0 ? task->device().upload_lane() : task->lane());
    for (const Share &share : waiting)
      attempt(share.task->device(), [&]() ENGINE_LOCKED {
        const auto &[task, all, inner] = share;
        const std::uint64_t low = inner.count != 0 ? inner.first - all.first : all.count;
        const std::uint64_t high = all.count - low - inner.count;
        task->supply(lock);
        if (inner != all)
          enqueue(lock, *task, {{all.first, low}, {all.end() - high, high}}, true, true);
      });
  }

  /// Leaves the task in `unattended` if it needs no thread until the device's share is over.
  void run_piece(Lock &lock, Device &device, std::size_t index,
                 std::vector<Task *> &unattended) ENGINE_LOCKED {
    const Piece &piece = plan_->pieces[index];
    Member &member = members_[device.index()];
    std::vector<Region> present;
    for (std::size_t s = 0; s < storages_.size(); ++s)
      present.push_back(member.written[s] & piece.touches[s].need);
    Task &task = make_task(device, index);
    if (streams(device)) task.transfer_beside_lane();

    const std::size_t place = member.taken++;
    const auto supply = [&]() ENGINE_LOCKED { task.supply(lock, present); };
    // Uploads that need no wait go in the order of their kernels, so that none holds up an earlier.
    const bool in_order = task.starts_at_once();
    if (!in_order) call_for_help(device), attempt(device, supply);
    changed_.wait(lock, [&] { return member.started == place; });
    if (in_order) attempt(device, supply);
    attempt(device,
            [&]() ENGINE_LOCKED { enqueue(lock, task, {piece.chunk.groups}, false, true); });
    // NVIDIA's driver overlaps the two directions only if they are enqueued in turn.
    const bool returns_by_itself = ahead_ ? task.sound() : task.start_write_back(lock);
    if (++member.started != member.taken) changed_.notify_all();
    if (ahead_ && returns_by_itself) return;
    if (returns_by_itself && streams(device) && !member.helped &&
        piece.chunk.device == device.index())
      return unattended.push_back(&task);
    call_for_help(device);
    finish(lock, task);
  }

  void finish(Lock &lock, Task &task) ENGINE_LOCKED {
    try {
      task.confirm(lock);
    } catch (const Error &error) {
      drop(task.device(), error);
    }
    attempt(task.device(), [&]() ENGINE_LOCKED { task.write_back(lock); });
  }

  /// Whether what the device has written cannot be trusted or reached, so that all its pieces must
  /// run again.
  bool spoiled(const Device &device) const {
    const Member &member = members_[device.index()];
    return member.failure && ((device.failed() && !device.in_place()) ||
                              std::ranges::any_of(member.tasks, [](const Started &one) {
                                return one.task.started() && !one.task.sound();
                              }));
  }

  /// Hands each written byte to its writer, and merges those that have several.
  void commit() ENGINE_LOCKED {
    std::vector<Device *> sound;
    std::vector<Device *> unsound;
    for (Device *device : options_.devices) (spoiled(*device) ? unsound : sound).push_back(device);
    for (Device *device : options_.devices)
      if (const auto &failure = members_[device->index()].failure)
        launch_.kernel().refused(*device, launch_.grid().local, *failure);
    for (Device *device : sound) {
      Member &member = members_[device->index()];
      if (member.failure) std::ranges::fill(member.written, Region());
      for (auto &[piece, operands, task] : member.tasks) {
        if (!task.started()) {
          leave_over({piece});
          continue;
        }
        task.commit();
        turn_.fence.add(task.completion());
        outcome_.groups[device->index()] += plan_->pieces[piece].chunk.groups.count;
        for (std::size_t s = 0; member.failure && s < operands.size(); ++s)
          member.written[s] |= operands[s].touch->own;
      }
    }
    for (std::size_t s = 0; s < storages_.size(); ++s)
      if (contests_[s] && plan_->merges[s].strategy != plan::MergeStrategy::Append) merge(s, sound);
    std::erase_if(sound, [&](const Device *one) { return outcome_.groups[one->index()] == 0; });
    if (appending_) appending_->merge(turn_.lock, sound);
    for (Device *device : unsound)
      for (Started &started : members_[device->index()].tasks) {
        started.task.abandon();
        leave_over({started.piece});
      }
  }

  void merge(std::size_t s, std::span<Device *const> devices) ENGINE_LOCKED {
    std::vector<Contest::Writer> writers;
    Region seen;
    Region shared;
    for (Device *device : devices) {
      const Region &written = members_[device->index()].written[s];
      writers.push_back({device, written});
      shared |= seen & written;
      seen |= written;
    }
    if (!shared.empty()) contests_[s]->merge(turn_.lock, shared, writers);
  }

  const BoundLaunch &launch_;
  Turn &turn_;
  std::span<Storage *const> storages_;
  const std::shared_ptr<const plan::Plan> plan_;
  const SplitOptions &options_;
  const bool ahead_;
  const std::shared_ptr<Monitor> monitor_;

  std::condition_variable changed_;
  plan::Dispenser dispenser_;
  std::vector<Member> members_;
  std::vector<std::optional<Contest>> contests_;
  std::optional<Appending> appending_;
  /// By storage: whether each piece's results go to the host copy as soon as they are there.
  std::vector<bool> writes_back_;
  std::shared_ptr<Stopwatch> stopwatch_;
  std::size_t running_ = 0;
  bool closed_ = false;
  SplitOutcome outcome_;
};

} // namespace

bool split_starts_at_once(const BoundLaunch &launch, const plan::Plan &plan,
                          const SplitOptions &options) {
  Exchange exchange;
  std::vector<Region> awaited;
  return runs_ahead(launch, plan, options) && plan_exchange(launch, plan, exchange, awaited) &&
         exchange.is_quick();
}

SplitOutcome run_split(const BoundLaunch &launch, Turn &turn,
                       const std::shared_ptr<const plan::Plan> &plan, const SplitOptions &options) {
  return std::make_shared<SplitRun>(launch, turn, plan, options)->execute();
}

} // namespace clcl::exec
