#pragma once

#include "exec/devices/lane.hpp"

namespace clcl::icd {

/// The times of one command. Devices report theirs late and from any thread, possibly after the
/// event has gone. Thread-safe.
class Timeline {
public:
  Timeline(exec::Recorder &recorder, std::string name, std::size_t queue);

  /// Changes the record under the recorder's lock.
  template <class Function> auto with(Function function) {
    return recorder_.with([&](exec::Recording &all) { return function(times_in(all)); });
  }
  /// The command ran on a device, which says more than the time of the call that started it.
  void ran_on_device(const exec::Timer &timer);
  void ran_on_host(exec::Interval interval);
  /// The command must not seem to start before `earlier` has ended.
  void follow(std::shared_ptr<Timeline> earlier);
  /// Fixes the times of a command that has ended, and of all that it follows.
  void close();
  /// Notes that the command's event has gone, so that only a trace can still want its times.
  void disown() { owned_ = false; }
  /// Whether the program may yet ask for its times, and no trace needs them before.
  bool awaits_query() const { return owned_ && !recorder_.tracing(); }

private:
  void read_timers(exec::CommandRecord &times);
  exec::CommandRecord &times_in(exec::Recording &all) {
    return traced_ ? all.commands[*traced_] : own_;
  }

  exec::Recorder &recorder_;
  std::optional<std::size_t> traced_;
  std::atomic<bool> owned_ = true;
  // Guarded by the recorder's lock.
  exec::CommandRecord own_;
  bool on_device_ = false;
  std::vector<exec::Timer> timers_; ///< Those that `own_` does not show yet.
  bool closed_ = false;
  std::vector<std::shared_ptr<Timeline>> earlier_; ///< Until it is closed.
};

} // namespace clcl::icd
