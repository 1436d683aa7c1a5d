#pragma once

#include "exec/order/pending.hpp"

namespace clcl::exec {

/// The one tracker of dependences. A command is issued once the earlier ones whose claims conflict
/// with its own are issued; the storages keep the order on the devices from there on. It runs on
/// its caller's thread if it can, and otherwise on the pool or on a thread that waits for it.
///
/// Its threads touch the engine only through operations, which keep that alive.
class Order : public std::enable_shared_from_this<Order> {
public:
  /// `dispatch` is called under the mutex whenever commands that are held back might start. Its
  /// argument says whether the program has asked for all commands so far.
  Order(const Memories &memories, std::function<void(bool)> dispatch);

  void submit(Operation &operation, const Command &command);
  /// Runs an operation on storages that no other command knows. Nothing waits for it, and it is
  /// dropped if a turn is alone, which may be waiting for this thread.
  void run_in_background(Operation &operation);

  /// Stands for an event that the program completes. Commands that come after it wait, but hold up
  /// no others meanwhile.
  Receipt open_gate();
  /// Completes the event from `open_gate`. With a negative status, its waiting commands fail.
  void close_gate(const Receipt &gate, cl_int status);

  /// A copy of `queue` as it is now, which later commands do not join.
  Frontier copy(Frontier &queue);
  /// Waits for the commands. Throws if one has failed on a device, or has failed to be issued and
  /// nobody has been told.
  void wait(const Frontier &frontier);
  /// Waits for one command, and throws its failure each time. With `tells` false, the program does
  /// not count as having been told of the failure.
  void wait(const Receipt &receipt, bool tells = true);
  /// Whether `wait` would return at once. If not, the commands complete with no further call.
  bool poll(const Frontier &frontier);
  /// Whether one of the commands is waiting for a user event.
  bool gated(const Frontier &frontier);
  /// Calls `action` under the mutex, once a `wait` would wait only for devices.
  void when_issued(const Frontier &frontier, std::function<void()> action);
  /// Has the commands that are held back start.
  void flush();
  /// Waits until all commands so far are issued, except gated ones.
  void drain();
  /// Waits for the commands so far that had no queue. It throws once for each failure.
  void finish();
  /// The devices' uses of the host copy as memory of the program's.
  Fence flights_over(const Storage &storage);

  /// Whether no command is running or waiting for its turn, except in the background.
  bool idle() const ENGINE_LOCKED { return live_ == 0 && turns_.size() == background_; }
  /// Whether only one turn is in progress, those in the background included.
  bool has_one_turn() const ENGINE_LOCKED { return turns_.size() == 1; }
  /// How many commands are running.
  std::size_t running() const ENGINE_LOCKED { return turns_.size() - background_; }
  /// Starts the commands that need no longer be held back. With `wanted`, all start in time.
  void dispatch(bool wanted) ENGINE_LOCKED;
  /// Makes a command ready whose operation held it back. The caller sees to it that it runs.
  void start(Pending &command) ENGINE_LOCKED;
  /// The devices' uses of host memory that the operation has to wait for.
  Fence flights_in_way(Operation &operation) ENGINE_LOCKED;

private:
  friend Turn;
  using State = Pending::State;
  using Shared = std::shared_ptr<Pending>;
  /// A device's use of host memory that outlasts its command's turn.
  struct Flight {
    std::uint64_t end;
    Fence fence;
    bool writes;
  };

  static void merge(Frontier &into, const Frontier &other);
  /// Replaces the commands that have settled by their completions.
  static void absorb(Frontier &frontier) ENGINE_LOCKED;
  /// Throws the first failure that nobody has been told of.
  static void report(const Frontier &frontier, bool tells) ENGINE_LOCKED;
  /// Adds the command's frontier to its queue and its receipt.
  void publish(const Command &command, Frontier &queue, Frontier done,
               Shared pending) ENGINE_LOCKED;
  void collect_flights(const Claim &claim, Fence &fence) ENGINE_LOCKED;
  void add_flight(const Claim &claim, Completion completion) ENGINE_LOCKED;

  void submit_pending(Lock &lock, Operation &operation, const Command &command, Frontier &queue,
                      const Frontier &after) ENGINE_LOCKED;
  /// Whether a caller should wait until its command is issued, which bounds the memory.
  bool backed_up(const Operation &operation) const ENGINE_LOCKED;
  /// A new pending command that comes after `frontier`.
  static Shared make_pending(const Frontier &frontier) ENGINE_LOCKED;
  /// Gives the commands that run without being pending their claims, now that others may conflict.
  void register_running() ENGINE_LOCKED;
  void add_claims(const Shared &command) ENGINE_LOCKED;
  /// Takes a command that is no longer gated, and those that only it was gating, into the order.
  void enter(Pending &first) ENGINE_LOCKED;
  void unblock(Pending &command) ENGINE_LOCKED;
  /// Runs the turn's operation on this thread.
  void take(Turn &turn, Operation &operation) ENGINE_LOCKED;
  /// Runs a deferred command that is ready.
  void execute(Lock &lock, Pending &command) ENGINE_LOCKED;
  void mark_issued(Pending &command) ENGINE_LOCKED;
  static void settle(Pending &first) ENGINE_LOCKED;
  /// Has a thread look after each ready command.
  void wake(Lock &lock) ENGINE_LOCKED;
  void spawn_workers() ENGINE_LOCKED;
  void work(Lock &lock) ENGINE_LOCKED;
  /// Waits until `command` has reached `state`, and meanwhile runs what it is waiting for.
  void await(Lock &lock, Pending &command, State state) ENGINE_LOCKED;
  /// The completions that `frontier` stands for, once they are known.
  Frontier settled(Lock &lock, const Frontier &frontier) ENGINE_LOCKED;

  const Birthplace birthplace_;
  const Memories &memories_; ///< Only a command may use it, since that keeps it alive.
  const std::shared_ptr<Monitor> monitor_;
  const std::function<void(bool)> dispatch_;

  /// Whether this thread is destroying a command, which may call the program back.
  static inline thread_local bool destroying = false;

  ClaimIndex claims_ ENGINE_DATA;
  std::vector<Claim> scratch_ ENGINE_DATA;
  std::map<std::uint64_t, Flight> flights_ ENGINE_DATA; ///< By address. They do not overlap.
  std::size_t swept_flights_ ENGINE_DATA = 0;
  Frontier unqueued_ ENGINE_DATA;
  std::size_t live_ ENGINE_DATA = 0; ///< The pending commands that hold claims.
  std::size_t held_ ENGINE_DATA = 0; ///< The pending commands that are held back.
  std::deque<Pending *> ready_ ENGINE_DATA;
  std::vector<Turn *> turns_ ENGINE_DATA; ///< The turns in progress.
  std::size_t background_ ENGINE_DATA = 0;
  unsigned alone_ ENGINE_DATA = 0;         ///< The turns that are alone, or waiting to be.
  unsigned stepped_aside_ ENGINE_DATA = 0; ///< The turns that are waiting to be alone.
  unsigned workers_ ENGINE_DATA = 0;
  unsigned idle_workers_ ENGINE_DATA =
      0; ///< Threads that will look at `ready_` before they do anything else.
};

} // namespace clcl::exec
