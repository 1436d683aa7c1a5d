#include "icd/timeline.hpp"

#include <algorithm>

namespace clcl::icd {

Timeline::Timeline(exec::Recorder &recorder, std::string_view name, std::size_t queue)
    : recorder_(recorder), own_{{}, queue, exec::now()} {
  if (!recorder.tracing()) return;
  recorder.with([&](exec::Recording &all) {
    if (!all.admit_event()) return;
    traced_ = all.commands.size();
    all.commands.emplace_back(own_).name = name;
  });
}

void Timeline::ran_on_device(const exec::Timer &timer) {
  if (!owned_ && !traced_) return;
  with([&](exec::CommandRecord &times) {
    read_timer(times);
    timer_ = timer;
    if (traced_) read_timer(times);
  });
}

void Timeline::read_timer(exec::CommandRecord &times) {
  if (!timer_) return;
  const exec::Interval part = *timer_;
  timer_.reset();
  times.run =
      std::exchange(on_device_, true)
          ? exec::Interval{std::min(part.start, times.run.start), std::max(part.end, times.run.end)}
          : part;
}

void Timeline::ran_on_host(exec::Interval interval) {
  with([&](exec::CommandRecord &times) {
    times.submitted = interval.start;
    if (!on_device_) times.run = interval;
  });
}

void Timeline::follow(std::shared_ptr<Timeline> earlier) {
  if (!earlier) return;
  if (last_) earlier_.push_back(std::move(last_));
  last_ = std::move(earlier);
}

Timeline *Timeline::open_predecessor() const {
  if (last_ && !last_->closed_) return last_.get();
  const auto open = std::ranges::find(earlier_, false, &Timeline::closed_);
  return open != earlier_.end() ? open->get() : nullptr;
}

// A command on the host may have overtaken an unrelated one on a device, and each device's clock is
// matched to the host's with some error.
void Timeline::fix_times(exec::Recording &all) {
  exec::CommandRecord &times = times_in(all);
  owned_ ? read_timer(times) : timer_.reset();
  times.run.start = std::max(times.run.start, times.submitted);
  const auto start_after = [&](const std::shared_ptr<Timeline> &earlier) {
    if (earlier) times.run.start = std::max(times.run.start, earlier->times_in(all).run.end);
  };
  start_after(std::exchange(last_, nullptr));
  std::ranges::for_each(std::exchange(earlier_, {}), start_after);
  times.run.end = std::max(times.run.end, times.run.start + 1);
  if (traced_ && times.callback.end == 0)
    times.callback.start = times.callback.end = std::max(times.run.end, exec::now());
  closed_ = true;
}

void Timeline::close() {
  recorder_.with([&](exec::Recording &all) {
    std::vector<Timeline *> waiting;
    for (Timeline *next = this; !closed_;)
      if (Timeline *first = next->open_predecessor()) {
        waiting.push_back(std::exchange(next, first));
      } else {
        next->fix_times(all);
        if (!waiting.empty()) next = waiting.back(), waiting.pop_back();
      }
  });
}

} // namespace clcl::icd
