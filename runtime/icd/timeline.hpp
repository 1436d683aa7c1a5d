#pragma once

#include "exec/devices/lane.hpp"

namespace clcl::icd {

/// The times of one command. Devices report theirs late and from any thread, possibly after the
/// event has gone. Thread-safe.
class Timeline final : public exec::Timekeeper {
public:
  Timeline(exec::Recorder &recorder, std::string_view name, std::size_t queue);

  /// Changes the record under the recorder's lock.
  template <class Function> auto with(Function function) {
    return recorder_.with([&](exec::Recording &all) { return function(times_in(all)); });
  }
  /// This says more than the time of the call that started the command.
  void ran_on_device(const exec::Timer &timer) override;
  void ran_on_host(exec::Interval interval) override;
  /// The command must not seem to start before `earlier` has ended. Call it before other threads
  /// can close this timeline.
  void follow(std::shared_ptr<Timeline> earlier);
  /// Fixes the times of a command that has ended, and of all that it follows.
  void close();
  /// Notes that the command's event has gone, so that only a trace can still want its times.
  void disown() { owned_ = false; }
  /// Whether the program may yet ask for its times, and no trace needs them before.
  bool awaits_query() const { return owned_ && !recorder_.tracing(); }

private:
  void read_timer(exec::CommandRecord &times);
  /// One that it follows and that is not closed, or null.
  Timeline *open_predecessor() const;
  /// Once all that it follows are closed.
  void fix_times(exec::Recording &all);
  exec::CommandRecord &times_in(exec::Recording &all) {
    return traced_ ? all.commands[*traced_] : own_;
  }

  exec::Recorder &recorder_;
  std::optional<std::size_t> traced_;
  std::atomic<bool> owned_ = true;
  // Guarded by the recorder's lock.
  exec::CommandRecord own_;
  bool on_device_ = false;
  std::optional<exec::Timer> timer_; ///< The latest, unless `own_` shows it.
  bool closed_ = false;
  // What it follows, until it is closed. Most commands follow only one.
  std::shared_ptr<Timeline> last_;
  std::vector<std::shared_ptr<Timeline>> earlier_;
};

} // namespace clcl::icd
