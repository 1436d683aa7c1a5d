#include "exec/output/serialization.hpp"

#include <fmt/core.h>
#include <map>
#include <nlohmann/json.hpp>

namespace clcl::exec {
namespace {

using OrderedJson = nlohmann::ordered_json;
/// Ordered objects would overflow the stack on a deeply nested file.
using Parsed = nlohmann::json;

constexpr std::string_view recording_marker = "\n\"recording\":";

std::string script_safe(const OrderedJson &json) {
  std::string text;
  for (const char c : json.dump(-1, ' ', true, OrderedJson::error_handler_t::replace))
    c == '<' ? text += "\\u003c" : text += c;
  return text;
}

OrderedJson text_or_null(const std::string &text) {
  return text.empty() ? OrderedJson() : OrderedJson(text);
}

OrderedJson totals_to_json(const Recording &recording) {
  OrderedJson report{{"version", output_version},
                     {"bytes_moved", recording.bytes_moved},
                     {"untimed_bytes", recording.untimed_bytes},
                     {"kernel_ns", recording.all_kernels().timed},
                     {"transfer_ns", recording.transfer_time},
                     {"build_ns", recording.build_time},
                     {"profiled", recording.profiled},
                     {"devices", OrderedJson::array()},
                     {"kernels", OrderedJson::array()},
                     {"refusals", OrderedJson::array()}};
  for (const auto &[call, error, count] : recording.refusals)
    report["refusals"].push_back({{"call", call}, {"error", error}, {"count", count}});
  for (const DeviceRecord &device : recording.devices)
    report["devices"].push_back(
        {{"name", device.name},
         {"platform", device.platform_name},
         {"number", device.number ? OrderedJson(*device.number) : OrderedJson()}});
  for (const KernelRecord &kernel : recording.kernels) {
    OrderedJson entry{{"name", kernel.name}};
    for (const auto &[name, counter] : kernel_counters) entry[name] = kernel.*counter;

    entry["timed_ns"] = kernel.timed;
    entry["groups"] = kernel.groups;
    entry["merges"] = kernel.merges();
    entry["reason"] = text_or_null(kernel.reason);
    entry["choice"] = text_or_null(kernel.choice);
    entry["variant"] = text_or_null(kernel.variant);
    entry["variant_speedup"] = kernel.speedup != 0 ? OrderedJson(kernel.speedup) : OrderedJson();
    report["kernels"].push_back(std::move(entry));
  }
  if (recording.dropped_events != 0) report["dropped_events"] = recording.dropped_events;
  return report;
}

Recording totals_from_json(const Parsed &report) {
  const Parsed none = Parsed::array();
  Recording recording;
  const bool has_variants = report.at("version") == output_version;
  if (!has_variants && report.at("version") != 1) throw std::out_of_range("another version");
  report.at("bytes_moved").get_to(recording.bytes_moved);
  report.at("profiled").get_to(recording.profiled);
  recording.dropped_events = report.value("dropped_events", std::uint64_t{0});
  recording.untimed_bytes = report.value("untimed_bytes", std::uint64_t{0});
  recording.transfer_time = report.value("transfer_ns", Time{0});
  recording.build_time = report.value("build_ns", Time{0});
  for (const Parsed &entry : report.contains("refusals") ? report.at("refusals") : none)
    recording.refusals.push_back({entry.at("call"), entry.at("error"), entry.at("count")});
  for (const Parsed &entry : report.at("devices")) {
    DeviceRecord &device = recording.devices.emplace_back();
    entry.at("name").get_to(device.name);
    entry.at("platform").get_to(device.platform_name);
    if (!entry.at("number").is_null()) device.number = entry.at("number").get<std::size_t>();
  }
  for (const Parsed &entry : report.at("kernels")) {
    KernelRecord &kernel = recording.kernels.emplace_back();
    entry.at("name").get_to(kernel.name);
    for (const auto &[name, counter] : kernel_counters)
      if (has_variants || counter != &KernelRecord::specialized_launches)
        entry.at(name).get_to(kernel.*counter);
    entry.at("timed_ns").get_to(kernel.timed);
    entry.at("groups").get_to(kernel.groups);
    kernel.groups.resize(recording.devices.size());
    for (const Parsed &merge : entry.at("merges"))
      kernel.strategies.set(std::ranges::find(plan::strategy_names, merge.get<std::string>()) -
                            plan::strategy_names.begin());
    if (!entry.at("reason").is_null()) entry.at("reason").get_to(kernel.reason);
    if (!entry.at("choice").is_null()) entry.at("choice").get_to(kernel.choice);
    if (!has_variants) continue;
    if (!entry.at("variant").is_null()) entry.at("variant").get_to(kernel.variant);
    if (!entry.at("variant_speedup").is_null()) entry.at("variant_speedup").get_to(kernel.speedup);
  }
  return recording;
}

/// Gives each distinct value the next position in a list.
template <class Value> struct Dictionary {
  std::size_t operator()(const Value &value) {
    const auto [entry, added] = positions.try_emplace(value, values.size());
    if (added) values.push_back(value);
    return entry->second;
  }

  std::map<Value, std::size_t> positions;
  std::vector<Value> values;
};

void events_from_json(const Parsed &json, Recording &recording) {
  const auto origin = json.at("origin").get<Time>();
  const auto names = json.at("names").get<std::vector<std::string>>();
  const auto processes = json.at("processes").get<std::vector<ProcessKey>>();
  for (const Parsed &entry : json.at("activities")) {
    const auto row = entry.get<std::array<std::int64_t, 7>>();
    const auto [process, name, kind, device, amount, start, end] = row;
    if (std::size_t(kind) >= activity_names.size() || device >= std::ssize(recording.devices))
      throw std::out_of_range("no such kind or device");
    recording.activities.push_back({Activity::Kind(kind),
                                    names.at(name),
                                    device < 0 ? std::nullopt : std::optional<std::size_t>(device),
                                    {origin + start, origin + end},
                                    std::uint64_t(amount),
                                    processes.at(process)});
  }
  for (const Parsed &entry : json.at("commands")) {
    const auto row = entry.get<std::vector<std::int64_t>>();
    const auto time = [&](std::size_t i) { return i < row.size() ? origin + row[i] : 0; };
    recording.commands.push_back({names.at(row.at(1)),
                                  std::size_t(row.at(2)),
                                  time(3),
                                  time(4),
                                  {time(5), time(6)},
                                  {time(7), time(7)},
                                  processes.at(row.at(0))});
  }
}

} // namespace

std::string json_string(std::string_view text) { return script_safe(OrderedJson(text)); }

std::string report_json(const Recording &recording) {
  return totals_to_json(recording).dump(2, ' ', false, OrderedJson::error_handler_t::replace) +
         '\n';
}

Recording parse_report(std::string_view text) try {
  return totals_from_json(Parsed::parse(text));
} catch (const std::exception &) {
  return {};
}

Time origin_of(const Recording &recording) {
  if (recording.events() == 0) return 0;
  Time origin = std::numeric_limits<Time>::max();
  for (const Activity &activity : recording.activities)
    origin = std::min(origin, activity.interval.start);
  for (const CommandRecord &command : recording.commands) origin = std::min(origin, command.queued);
  return origin;
}

std::vector<Time> milestones(const CommandRecord &command) {
  std::vector<Time> times{command.queued};
  for (const Time time :
       {command.submitted, command.run.start, command.run.end, command.callback.end}) {
    if (time == 0) break;
    times.push_back(std::max(time, times.back()));
  }
  return times;
}

// Events are rows of numbers, which keeps a page of 100,000 at a few megabytes:
//   activities  [process, name, kind, device or -1, amount, start, end]
//   commands    [process, name, queue, milestones...]
std::string embedded_recording(const Recording &recording) {
  const Time origin = origin_of(recording);
  Dictionary<std::string_view> names;
  Dictionary<ProcessKey> processes;
  std::string activities;
  for (const Activity &activity : recording.activities)
    activities += fmt::format("{}[{},{},{},{},{},{},{}]", activities.empty() ? "" : ",",
                              processes(activity.process), names(activity.name), int(activity.kind),
                              activity.device ? std::int64_t(*activity.device) : -1,
                              activity.amount, activity.interval.start - origin,
                              std::max(activity.interval.start, activity.interval.end) - origin);
  std::string commands;
  for (const CommandRecord &command : recording.commands) {
    commands += fmt::format("{}[{},{},{}", commands.empty() ? "" : ",", processes(command.process),
                            names(command.name), command.queue);
    for (const Time time : milestones(command)) commands += fmt::format(",{}", time - origin);
    commands += ']';
  }
  return fmt::format(
      R"({}{{"report":{},"origin":{},"names":{},"processes":{},"activities":[{}],"commands":[{}]}})"
      "\n",
      recording_marker, script_safe(totals_to_json(recording)), origin, script_safe(names.values),
      script_safe(processes.values), activities, commands);
}

Recording parse_embedded_recording(std::string_view document) try {
  const std::size_t start = document.find(recording_marker);
  if (start == document.npos) return {};
  document.remove_prefix(start + recording_marker.size());
  const auto json = Parsed::parse(document.substr(0, document.find('\n')));
  Recording recording = totals_from_json(json.at("report"));
  events_from_json(json, recording);
  return recording;
} catch (const std::exception &) {
  return {};
}

} // namespace clcl::exec
