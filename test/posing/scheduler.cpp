#include "scheduler.hpp"

#include <algorithm>
#include <condition_variable>
#include <cstdio>
#include <thread>
#include <utility>

namespace clcl::posing::scheduler {
namespace {

using Lock = std::unique_lock<std::mutex>;
using Clock = std::chrono::steady_clock;
constexpr Nanoseconds never = INT64_MAX;

struct DueCallback {
  Nanoseconds due;
  std::function<void()> call;
};

struct State {
  std::mutex mutex;
  std::condition_variable work_changed;
  std::condition_variable event_ended;
  std::vector<std::shared_ptr<Queue>> busy; ///< The queues that have commands.
  std::vector<DueCallback> callbacks;
  std::mt19937 random{unsigned(setting("POSING_SEED", 1))};
  std::mt19937 queue_seeds{unsigned(random())};
};

/// Never destroyed, since its thread never ends.
State &state = *new State;

Nanoseconds now() { return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count(); }

/// Most are short, so that tests are quick.
template <class Random> Nanoseconds draw_delay(Random &random, Nanoseconds longest) {
  const Nanoseconds root = random() % 1000;
  return longest * root * root / 1'000'000;
}

void set_status(Event &event, cl_int status) {
  event.status = status;
  std::erase_if(event.callbacks, [&](Callback &callback) {
    if (status > callback.status) return false;
    const Nanoseconds longest = event.queue ? event.queue->longest_delay : 0;
    state.callbacks.push_back({now() + draw_delay(state.random, longest),
                               [call = std::move(callback.call),
                                told = status < 0 ? status : callback.status] { call(told); }});
    return true;
  });
  if (status <= CL_COMPLETE) state.event_ended.notify_all();
}

void flush_locked(Queue &queue) {
  for (std::size_t i = queue.commands.size();
       i-- > 0 && queue.commands[i]->number > queue.flushed;) {
    queue.commands[i]->submitted = now();
    set_status(*queue.commands[i], CL_SUBMITTED);
  }
  queue.flushed = queue.enqueued;
  state.work_changed.notify_one();
}

/// The host's wait for a command is a wait for its wait list too.
void pass_on_waits() {
  for (bool changed = true; std::exchange(changed, false);)
    for (const auto &queue : state.busy)
      if (const Event &first = *queue->commands.front(); first.number <= queue->awaited)
        for (const auto &earlier : first.wait_list)
          if (earlier->queue && earlier->queue->awaited < earlier->number)
            earlier->queue->awaited = earlier->number, changed = true;
}

/// When the queue's first command may start, or end if it has started.
Nanoseconds next_step_of(const Queue &queue) {
  const Event &command = *queue.commands.front();
  if (command.status == CL_QUEUED) return never;
  if (command.status == CL_RUNNING) return command.ended;
  Nanoseconds ready = command.submitted;
  for (const auto &earlier : command.wait_list) {
    if (earlier->status > CL_COMPLETE) return never;
    ready = std::max(ready, earlier->ended);
  }
  return ready + (command.number > queue.awaited || command.stubborn ? command.delay : 0);
}

void do_work(Event &command, Lock &lock) {
  std::function<void()> work = std::exchange(command.work, nullptr);
  cl_int outcome = command.outcome;
  lock.unlock();
  try {
    if (work && outcome == CL_SUCCESS) work();
  } catch (const Failure &failure) {
    outcome = failure.status;
    std::fprintf(stderr, "posing driver: a command of type %#x failed with %d\n", command.type,
                 outcome);
  }
  work = nullptr;
  lock.lock();
  command.outcome = outcome;
}

void step(const std::shared_ptr<Queue> &queue, Lock &lock) {
  const std::shared_ptr<Event> command = queue->commands.front();
  if (command->status != CL_RUNNING) {
    for (const auto &earlier : std::exchange(command->wait_list, {}))
      if (earlier->status < 0) command->outcome = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    command->started = now();
    command->ended = command->started + command->duration;
    set_status(*command, CL_RUNNING);
    if (command->works_at_start) do_work(*command, lock);
    return;
  }
  if (!command->works_at_start) do_work(*command, lock);
  queue->commands.pop_front();
  if (queue->commands.empty()) std::erase(state.busy, queue);
  if (command->outcome != CL_SUCCESS) queue->failure = command->outcome;
  set_status(*command, command->outcome);
}

void call_back(std::size_t index, Lock &lock) {
  std::function<void()> call = std::move(state.callbacks[index].call);
  state.callbacks.erase(state.callbacks.begin() + index);
  lock.unlock();
  std::exchange(call, nullptr)();
  lock.lock();
}

/// Takes a random one of the steps that are due, again and again.
[[noreturn]] void run_commands() {
  constexpr Nanoseconds too_short_to_sleep = 20'000;
  pthread_setname_np(pthread_self(), "posing-driver");
  std::vector<std::size_t> due; // Queues, and after them callbacks.
  for (Lock lock(state.mutex);; due.clear()) {
    pass_on_waits();
    const std::size_t queues = state.busy.size();
    const Nanoseconds present = now();
    Nanoseconds next = never;
    for (std::size_t i = 0; i < queues + state.callbacks.size(); ++i) {
      const Nanoseconds time =
          i < queues ? next_step_of(*state.busy[i]) : state.callbacks[i - queues].due;
      if (time <= present) due.push_back(i);
      next = std::min(next, time);
    }
    if (!due.empty()) {
      const std::size_t chosen = due[state.random() % due.size()];
      chosen < queues ? step(std::shared_ptr(state.busy[chosen]), lock)
                      : call_back(chosen - queues, lock);
    } else if (next == never) {
      state.work_changed.wait(lock);
    } else if (next - present > too_short_to_sleep) {
      state.work_changed.wait_for(lock, std::chrono::nanoseconds(next - present));
    }
  }
}

cl_int wait_locked(Event &event, Lock &lock) {
  if (event.queue) {
    event.queue->awaited = std::max(event.queue->awaited, event.number);
    flush_locked(*event.queue);
  }
  while (!state.event_ended.wait_for(lock, std::chrono::seconds(10),
                                     [&] { return event.status <= CL_COMPLETE; }))
    if (std::ranges::any_of(state.busy,
                            [](auto &queue) { return queue->awaited > queue->flushed; }))
      std::fputs("posing driver: a wait list has a command whose queue was not flushed\n", stderr);
  return event.status;
}

void start() {
  static std::once_flag started;
  std::call_once(started, [] { std::thread(run_commands).detach(); });
}

} // namespace

void add_queue(Queue &queue) {
  start();
  const Lock lock(state.mutex);
  queue.random.seed(state.queue_seeds());
}

void enqueue(const std::shared_ptr<Event> &command) {
  const Lock lock(state.mutex);
  Queue &queue = *command->queue;
  command->number = ++queue.enqueued;
  command->status = CL_QUEUED;
  command->queued = now();
  command->delay = draw_delay(queue.random, queue.longest_delay);
  command->stubborn = queue.random() % 8 == 0;
  command->works_at_start = queue.random() % 2 == 0;
  if (queue.commands.empty()) state.busy.push_back(command->queue);
  queue.commands.push_back(command);
}

void flush(Queue &queue) {
  const Lock lock(state.mutex);
  flush_locked(queue);
}

cl_int wait(Event &event) {
  Lock lock(state.mutex);
  return wait_locked(event, lock);
}

cl_int finish(Queue &queue) {
  Lock lock(state.mutex);
  if (!queue.commands.empty()) wait_locked(*std::shared_ptr(queue.commands.back()), lock);
  return std::exchange(queue.failure, CL_SUCCESS);
}

cl_int status_of(const Event &event) {
  const Lock lock(state.mutex);
  return event.status;
}

bool end_user_event(Event &event, cl_int status) {
  const Lock lock(state.mutex);
  if (event.status <= CL_COMPLETE) return false;
  event.ended = now();
  set_status(event, status);
  state.work_changed.notify_one();
  return true;
}

void add_callback(Event &event, Callback callback) {
  start();
  const Lock lock(state.mutex);
  event.callbacks.push_back(std::move(callback));
  set_status(event, event.status);
  state.work_changed.notify_one();
}

} // namespace clcl::posing::scheduler
