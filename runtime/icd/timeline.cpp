#include "icd/timeline.hpp"

#include <algorithm>

namespace clcl::icd {

Timeline::Timeline(exec::Recorder &recorder, std::string name, std::size_t queue)
    : recorder_(recorder), own_{std::move(name), queue, exec::now()} {
  if (!recorder.tracing()) return;
  recorder.with([&](exec::Recording &all) {
    if (!all.admit_event()) return;
    traced_ = all.commands.size();
    all.commands.push_back(own_);
  });
}

void Timeline::ran_on_device(const exec::Timer &timer) {
  with([&](exec::CommandRecord &times) {
    if (owned_ || traced_) timers_.push_back(timer);
    if (traced_) read_timers(times);
  });
}

void Timeline::read_timers(exec::CommandRecord &times) {
  for (const exec::Interval part : std::exchange(timers_, {}))
    times.run = std::exchange(on_device_, true)
                    ? exec::Interval{std::min(part.start, times.run.start),
                                     std::max(part.end, times.run.end)}
                    : part;
}

void Timeline::ran_on_host(exec::Interval interval) {
  with([&](exec::CommandRecord &times) {
    times.submitted = interval.start;
    if (!on_device_) times.run = interval;
  });
}

void Timeline::follow(std::shared_ptr<Timeline> earlier) {
  if (earlier) with([&](exec::CommandRecord &) { earlier_.push_back(std::move(earlier)); });
}

// A command on the host may have overtaken an unrelated one on a device, and each device's clock is
// matched to the host's with some error.
void Timeline::close() {
  recorder_.with([&](exec::Recording &all) {
    for (std::vector<Timeline *> open{this}; !closed_;) {
      Timeline &next = *open.back();
      if (const auto first = std::ranges::find(next.earlier_, false, &Timeline::closed_);
          first != next.earlier_.end()) {
        open.push_back(first->get());
        continue;
      }
      exec::CommandRecord &times = next.times_in(all);
      next.owned_ ? next.read_timers(times) : next.timers_.clear();
      times.run.start = std::max(times.run.start, times.submitted);
      for (const auto &earlier : std::exchange(next.earlier_, {}))
        times.run.start = std::max(times.run.start, earlier->times_in(all).run.end);
      times.run.end = std::max(times.run.end, times.run.start + 1);
      if (times.callback.end == 0)
        times.callback.start = times.callback.end = std::max(times.run.end, exec::now());
      next.closed_ = true;
      open.pop_back();
    }
  });
}

} // namespace clcl::icd
