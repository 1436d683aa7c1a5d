#include "exec/output/serialization.hpp"
#include "exec/output/traces.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <map>

namespace clcl::exec {
namespace {

/// A program may queue thousands of commands at once. Those beyond this many show only their run.
constexpr std::size_t most_command_lanes = 16;

/// What the format calls a process and a thread.
struct TrackId {
  std::size_t group;
  std::size_t track;
};

/// Tracks for one kind of slice, as many as are needed to keep the slices from overlapping.
struct Lanes {
  struct Lane {
    TrackId id;
    Time end;
  };
  std::size_t group;
  std::string_view name;
  std::vector<Lane> lanes = {};
};

class ChromeWriter {
public:
  explicit ChromeWriter(const Recording &recording)
      : recording_(recording), origin_(origin_of(recording)) {}

  std::string document() {
    text_ = fmt::format(R"({{"displayTimeUnit":"ns","otherData":{{"format":"clcl","version":{},)"
                        R"("dropped_events":{}}},"traceEvents":[)",
                        output_version, recording_.dropped_events);
    for (std::size_t i = 0; i < recording_.devices.size(); ++i)
      write_activities(
          fmt::format("Device {}: {}", recording_.device_number(i), recording_.devices[i].name), i);
    write_activities("Host", std::nullopt);
    write_queues();
    if (recording_.dropped_events != 0)
      event(fmt::format(R"("ph":"i","s":"g","pid":1,"tid":0,"ts":{},)"
                        R"("name":"trace full: {} later events were dropped")",
                        microseconds(end_ - origin_), recording_.dropped_events));
    text_ += "\n],";
    text_ += embedded_recording(recording_);
    text_ += "}\n";
    return std::move(text_);
  }

private:
  static std::string microseconds(Time time) {
    return fmt::format("{}.{:03}", time / 1000, time % 1000);
  }

  void event(std::string_view members) {
    text_.append(text_.back() == '[' ? "\n{" : ",\n{").append(members) += '}';
  }

  /// Names a "process" or a "thread", and keeps them in the order in which they were made.
  void label(std::string_view what, TrackId id, std::string_view name) {
    const std::string where = fmt::format(R"("ph":"M","pid":{},"tid":{})", id.group, id.track);
    event(
        fmt::format(R"({},"name":"{}_name","args":{{"name":{}}})", where, what, json_string(name)));
    event(fmt::format(R"({},"name":"{}_sort_index","args":{{"sort_index":{}}})", where, what,
                      last_id_));
  }

  std::size_t add_group(std::string_view name) {
    ++last_id_;
    label("process", {last_id_, 0}, name);
    return last_id_;
  }

  /// The first track that is free for `interval`, unless that would make more than `limit`.
  std::optional<TrackId> place(Lanes &lanes, Interval interval, std::size_t limit = SIZE_MAX) {
    for (Lanes::Lane &lane : lanes.lanes)
      if (lane.end <= interval.start) return lane.end = interval.end, lane.id;
    const std::size_t count = lanes.lanes.size();
    if (count == limit) return std::nullopt;
    const TrackId id{lanes.group, ++last_id_};
    label("thread", id,
          count == 0 ? std::string(lanes.name) : fmt::format("{} ({})", lanes.name, count + 1));
    lanes.lanes.push_back({id, interval.end});
    return id;
  }

  void slice(TrackId id, std::string_view category, std::string_view name, Interval interval,
             std::string_view arguments = {}) {
    const auto [entry, added] = quoted_.try_emplace(name);
    if (added) entry->second = json_string(name);
    event(fmt::format(R"("ph":"X","pid":{},"tid":{},"cat":"{}","name":{},"ts":{},"dur":{}{}{}{})",
                      id.group, id.track, category, entry->second,
                      microseconds(interval.start - origin_), microseconds(interval.duration()),
                      arguments.empty() ? "" : R"(,"args":{)", arguments,
                      arguments.empty() ? "" : "}"));
    end_ = std::max(end_, interval.end);
  }

  void write_activities(std::string_view title, std::optional<std::size_t> device) {
    // By `Activity::Kind`.
    constexpr std::array tracks{"compute", "transfers", "transfers", "merges", "builds"};
    const auto track_of = [&](const Activity *activity) {
      return std::string_view(tracks.at(std::size_t(activity->kind)));
    };
    std::vector<const Activity *> activities;
    for (const Activity &activity : recording_.activities)
      if (activity.device == device) activities.push_back(&activity);
    if (activities.empty()) return;
    std::ranges::stable_sort(activities, {}, [](const Activity *a) { return a->interval.start; });

    const std::size_t group = add_group(title);
    for (auto track = tracks.begin(); track != tracks.end(); ++track) {
      if (track != tracks.begin() && std::string_view(*track) == track[-1]) continue;
      Lanes lanes{group, *track};
      for (const Activity *activity : activities)
        if (track_of(activity) == *track) write_activity(lanes, *activity);
    }
  }

  void write_activity(Lanes &lanes, const Activity &activity) {
    const std::string_view kind = activity_names.at(std::size_t(activity.kind));
    const auto [start, end] = activity.interval;
    const Interval interval{start, std::max(start, end)};
    std::string arguments;
    if (activity.kind != Activity::Kind::Build)
      arguments = fmt::format(R"("{}":{})",
                              activity.kind == Activity::Kind::Kernel ? "work_groups" : "bytes",
                              activity.amount);
    slice(*place(lanes, interval), kind,
          activity.name.empty() ? kind : std::string_view(activity.name), interval, arguments);
  }

  void write_queues() {
    std::map<ProcessKey, std::map<std::size_t, std::vector<const CommandRecord *>>> processes;
    for (const CommandRecord &command : recording_.commands)
      processes[command.process][command.queue].push_back(&command);
    std::size_t process = 0;
    for (auto &[key, queues] : processes) {
      const std::string suffix =
          processes.size() == 1 ? "" : fmt::format(" of process {}", ++process);
      for (auto &[queue, commands] : queues) {
        std::ranges::stable_sort(commands, {}, &CommandRecord::queued);
        write_commands(add_group(fmt::format("Queue {}{}", queue, suffix)), commands);
      }
    }
  }

  void write_commands(std::size_t group, const std::vector<const CommandRecord *> &commands) {
    constexpr std::array stages{"queued", "submitted", "run", "callback"};
    constexpr std::array keys{"queued", "submitted", "run_start", "run_end", "callback"};
    Lanes whole{group, "commands"};
    Lanes brief{group, "further commands, run only"};
    for (const CommandRecord *command : commands) {
      const std::vector<Time> times = milestones(*command);
      std::string arguments;
      for (std::size_t i = 0; i < times.size(); ++i)
        arguments += fmt::format(R"({}"{}_us":{})", i == 0 ? "" : ",", keys.at(i),
                                 microseconds(times[i] - origin_));
      const Interval life{times.front(), times.back()};
      if (const auto track = place(whole, life, most_command_lanes)) {
        slice(*track, "command", command->name, life, arguments);
        for (std::size_t i = 0; i + 1 < times.size(); ++i)
          slice(*track, "stage", stages.at(i), {times[i], times[i + 1]});
      } else {
        const Interval run =
            times.size() > 3 ? Interval{times[2], times[3]} : Interval{life.end, life.end};
        slice(*place(brief, run), "command", command->name, run, arguments);
      }
    }
  }

  const Recording &recording_;
  Time origin_;
  Time end_ = origin_;
  std::size_t last_id_ = 0;
  std::map<std::string_view, std::string> quoted_;
  std::string text_;
};

} // namespace

std::string chrome_trace(const Recording &recording) { return ChromeWriter(recording).document(); }

} // namespace clcl::exec
