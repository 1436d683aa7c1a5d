#include "spread/pipeline.hpp"

#include <algorithm>

namespace clcl::spread {

Pipeline::Flight::Flight(std::shared_ptr<Loop> started, std::size_t devices)
    : loop(std::move(started)), queues(devices + 1), done(loop->chunks().size()) {
  const std::size_t count = done.size();
  for (std::size_t c = 0; c < count; ++c)
    queues[loop->chunks()[c].device.value_or(devices)].push_back(c);
  for (const Array &array : loop->arrays()) {
    auto &[ends, begins] = indices.emplace_back();
    ends.resize(count);
    begins.resize(count);
    std::uint64_t end = 0;
    std::uint64_t begin = UINT64_MAX;
    for (std::size_t up = 0, down = count; down-- > 0; ++up) {
      ends[up] = end = std::max(end, array.spans[up].end);
      if (!array.spans[down].empty()) begin = std::min(begin, array.spans[down].begin);
      begins[down] = begin;
    }
  }
}

bool Pipeline::Flight::holds_up(Span span, bool writes) const {
  for (std::size_t a = 0; a < indices.size(); ++a) {
    const Array &array = loop->arrays()[a];
    if (!(writes || array.writes) || !overlap(array.hull, span)) continue;
    const auto &[ends, begins] = indices[a];
    const std::size_t first = std::ranges::upper_bound(ends, span.begin) - ends.begin();
    for (std::size_t c = std::max(first, first_undone); c < done.size() && begins[c] < span.end;
         ++c)
      if (!done[c] && overlap(array.spans[c], span)) return true;
  }
  return false;
}

std::shared_future<void> Pipeline::add(std::shared_ptr<Loop> loop) {
  loop->trace_chunks();
  Flights fresh;
  std::shared_future<void> over =
      fresh.emplace_back(std::move(loop), feeders_.size()).over.get_future();
  const std::lock_guard lock(mutex_);
  flights_.splice(flights_.end(), fresh);
  wake_idle();
  return over;
}

bool Pipeline::ready(Flights::iterator flight, std::size_t chunk) {
  return std::none_of(flights_.begin(), flight, [&](const Flight &earlier) {
    return std::ranges::any_of(flight->loop->arrays(), [&](const Array &array) {
      return earlier.holds_up(array.spans[chunk], array.writes);
    });
  });
}

std::optional<Pipeline::Task> Pipeline::take(std::size_t device) {
  // The latest loop goes first: its data is still in the cache, and it need not outwait the others.
  for (auto flight = flights_.end(); flight != flights_.begin();) {
    if (std::ranges::count((--flight)->loop->clauses().devices, device) == 0) continue;
    for (auto *queue : {&flight->queues[device], &flight->queues.back()}) {
      if (queue->empty() || !ready(flight, queue->front())) continue;
      const Task task{flight, queue->front()};
      queue->pop_front();
      return task;
    }
  }
  return std::nullopt;
}

void Pipeline::wake_idle() {
  for (std::size_t device = 0; device < feeders_.size(); ++device) {
    Feeder &feeder = feeders_[device];
    if (feeder.busy) continue;
    const std::optional<Task> task = take(device);
    feeder.busy = task.has_value();
    if (task) feeder.worker.post([this, device, first = *task] { feed(device, first); });
  }
}

void Pipeline::feed(std::size_t device, Task first) {
  std::unique_lock lock(mutex_);
  for (std::optional task = first; task;) {
    Flight &flight = *task->flight;
    if (!failure_) {
      std::exception_ptr failure;
      lock.unlock();
      try {
        flight.loop->run_chunk(task->chunk, device);
      } catch (const std::exception &error) {
        failure = std::make_exception_ptr(Fault(flight.loop->site(), error.what()));
      }
      lock.lock();
      if (!failure_) failure_ = failure;
    }
    flight.done[task->chunk] = true;
    while (flight.first_undone < flight.done.size() && flight.done[flight.first_undone])
      ++flight.first_undone;
    if (flight.first_undone == flight.done.size()) {
      failure_ ? flight.over.set_exception(failure_) : flight.over.set_value();
      flights_.erase(task->flight);
    }
    task = take(device);
    feeders_[device].busy = task.has_value();
    wake_idle();
  }
}

} // namespace clcl::spread
