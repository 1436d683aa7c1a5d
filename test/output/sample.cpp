#include "sample.hpp"

namespace clcl::test {

exec::Recording sample_recording(const std::string &kernel, std::size_t rounds,
                                 const std::string &first_device) {
  using Kind = exec::Activity::Kind;
  exec::Recording recording;
  recording.devices.resize(2);
  recording.devices[0].name = first_device;
  recording.devices[1].name = "Small CPU";
  recording.bytes_moved = rounds * 4096;
  recording.transfer_time = exec::Time(rounds) * 240'000;
  recording.build_time = 340'000'000;
  recording.kernels = {{.name = kernel,
                        .launches = rounds,
                        .split_launches = rounds,
                        .groups = {rounds * 75, rounds * 25},
                        .strategies = 1,
                        .bytes_moved = rounds * 4096,
                        .timed_launches = rounds,
                        .timed = exec::Time(rounds) * 700'000},
                       {.name = "tally",
                        .launches = 100,
                        .groups = {800, 0},
                        .reason = "it prints",
                        .timed_launches = 10,
                        .timed = 50'000}};
  for (std::size_t round = 0; round < rounds; ++round) {
    const auto at = [&](exec::Time us) {
      return 5'000'000'000 + (exec::Time(round) * 1000 + us) * 1000;
    };
    recording.activities.insert(recording.activities.end(),
                                {{Kind::Upload, {}, 0, {at(60), at(150)}, 2048},
                                 {Kind::Upload, {}, 1, {at(60), at(110)}, 1024},
                                 {Kind::Kernel, kernel, 0, {at(150), at(760)}, 75},
                                 {Kind::Kernel, kernel, 1, {at(110), at(700)}, 25},
                                 {Kind::Download, {}, 1, {at(700), at(780)}, 1024},
                                 {Kind::Merge, "slice", {}, {at(780), at(850)}, 1024}});
    recording.commands.push_back(
        {kernel, 0, at(0), at(50), {at(110), at(850)}, {at(880), at(900)}});
    recording.commands.push_back(
        {"read", 0, at(20), at(850), {at(870), at(950)}, {at(990), at(990)}});
  }
  return recording;
}

} // namespace clcl::test
