#include "exec/output/serialization.hpp"
#include "exec/output/traces.hpp"
#include "sample.hpp"

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <random>

namespace clcl::test {
namespace {

using Json = nlohmann::json;

/// The slices of a trace, by "group/track".
std::map<std::string, std::vector<Json>> tracks_of(const exec::Recording &recording) {
  const Json trace = Json::parse(exec::chrome_trace(recording));
  std::map<int, std::string> names;
  std::map<std::string, std::vector<Json>> tracks;
  for (const Json &event : trace.at("traceEvents"))
    if (event["ph"] == "X")
      tracks[names.at(event["pid"]) + '/' + names.at(event["tid"])].push_back(event);
    else if (event["name"] == "process_name" || event["name"] == "thread_name")
      names[event[event["name"] == "process_name" ? "pid" : "tid"]] = event["args"]["name"];
  return tracks;
}

TEST(ChromeTrace, HasNamedTracksOnAClockThatStartsAtZero) {
  using testing::ElementsAre, testing::Key;
  const auto tracks = tracks_of(sample_recording("blur", 1));
  EXPECT_THAT(tracks,
              ElementsAre(Key("Device 0: Big GPU/compute"), Key("Device 0: Big GPU/transfers"),
                          Key("Device 1: Small CPU/compute"), Key("Device 1: Small CPU/transfers"),
                          Key("Host/merges"), Key("Queue 0/commands"),
                          Key("Queue 0/commands (2)")));
  EXPECT_EQ(tracks.at("Device 0: Big GPU/compute").at(0)["args"]["work_groups"], 75);
  Json stages;
  for (const Json &slice : tracks.at("Queue 0/commands"))
    stages.push_back({slice["name"], slice["ts"], slice["dur"]});
  EXPECT_EQ(stages, Json::parse(R"([["blur", 0, 900], ["queued", 0, 50], ["submitted", 50, 60],
                                    ["run", 110, 740], ["callback", 850, 50]])"));
}

TEST(ChromeTrace, KeepsEveryEventAndNestsThemWhateverTheirTimes) {
  exec::Recording recording = sample_recording("blur", 0);
  std::mt19937 random(1);
  const auto time = [&] { return exec::Time(1 + random() % 5000) * 1000; };
  const auto or_never = [&] { return random() % 8 == 0 ? 0 : time(); };
  for (int i = 0; i < 200; ++i) {
    recording.activities.push_back({exec::Activity::Kind(i % 5), "a", i % 2, {time(), time()}});
    recording.commands.push_back(
        {"c", 0, time(), or_never(), {or_never(), or_never()}, {0, or_never()}});
  }
  int events = 0;
  for (const auto &[name, slices] : tracks_of(recording)) {
    double parent_start = 0;
    double parent_end = 0;
    for (const Json &slice : slices) {
      const double start = slice["ts"];
      const double end = start + double(slice["dur"]);
      EXPECT_LE(start, end) << name;
      if (slice["cat"] == "stage") {
        EXPECT_TRUE(start >= parent_start && end <= parent_end) << name;
        continue;
      }
      EXPECT_GE(start, parent_end) << name;
      parent_start = start, parent_end = end, ++events;
    }
  }
  EXPECT_EQ(events, 400);
}

TEST(ChromeTrace, ToleratesAnyName) {
  const auto tracks = tracks_of(sample_recording(hostile_name, 1, hostile_name));
  const std::string repaired = hostile_name.substr(0, hostile_name.size() - 1) + "\uFFFD";
  EXPECT_EQ(tracks.at("Device 0: " + repaired + "/compute").at(0)["name"], repaired);
}

TEST(Traces, CanBeReadBack) {
  const exec::Recording recording = sample_recording(hostile_name);
  const std::string trace = exec::chrome_trace(recording);
  for (const std::string &document : {trace, exec::timeline_page(recording)})
    EXPECT_EQ(exec::chrome_trace(exec::parse_embedded_recording(document)), trace);
  EXPECT_EQ(exec::parse_embedded_recording(trace.substr(0, trace.size() - 20)).events(), 0U);
}

TEST(Traces, AreBoundedAndSaySo) {
  exec::Recorder recorder(true);
  for (std::size_t i = 0; i < exec::Recording::event_limit + 5; ++i)
    recorder.add({exec::Activity::Kind::Upload, {}, {}, {1, 2}, 1});
  exec::Recording full = recorder.with([](const exec::Recording &all) { return all; });
  EXPECT_EQ(full.bytes_moved, exec::Recording::event_limit + 5);
  full.add(sample_recording("blur", 1));
  EXPECT_EQ(full.events(), exec::Recording::event_limit);
  EXPECT_EQ(full.dropped_events, 13U);

  full.activities.resize(1);
  const Json trace = Json::parse(exec::chrome_trace(full));
  EXPECT_EQ(trace["otherData"]["dropped_events"], 13);
  EXPECT_EQ(trace["traceEvents"].back()["name"], "trace full: 13 later events were dropped");
}

} // namespace
} // namespace clcl::test
