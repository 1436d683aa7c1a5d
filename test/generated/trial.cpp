#include "trial.hpp"

#include "clcl_backend.hpp"
#include "dice.hpp"

#include <algorithm>
#include <iostream>
#include <set>

namespace clcl::test {
namespace {

std::uint64_t &count_of(Tally &tally, std::string_view feat) {
  return tally.at(std::ranges::find(feats, feat) - feats.begin());
}

void choose(const char *variable, const std::string &value) {
  setenv(variable, value.c_str(), 1);
  if (!value.empty()) std::cout << variable << '=' << value << std::endl;
}

Schedule schedule_named(const std::string &name, std::uint64_t seed, std::size_t devices) {
  Dice dice(seed);
  if (name == "weighted") {
    std::vector<double> weights(devices);
    for (double &weight : weights) weight = dice.between(1, 5);
    return Schedule::weighted(weights);
  }
  if (name != "custom") return Schedule(name);
  return Schedule::custom([dice](std::uint64_t groups, std::size_t count) mutable {
    std::vector<Chunk> chunks;
    for (; groups > 0; groups -= chunks.back().groups)
      chunks.push_back({std::min<std::uint64_t>(groups, dice.between(1, 5)), dice.below(count)});
    return chunks;
  });
}

/// Under a cap on memory, clcl may refuse a launch, which must then have changed nothing.
class CappedBackend : public ClclBackend {
public:
  CappedBackend(const ClclBackend &backend, const Case &test_case, std::size_t cap, Tally &tally)
      : ClclBackend(backend), case_(test_case), cap_(cap), tally_(tally) {}

  using ClclBackend::execute;
  void execute(const LaunchCommand &launch) override {
    const bool too_large = cap_ != 0 && bytes_bound(launch) > cap_;
    try {
      ClclBackend::execute(launch);
      count_of(tally_, "in windows") += too_large ? 1 : 0;
    } catch (const Error &error) {
      if (!too_large || error.code() != CL_MEM_OBJECT_ALLOCATION_FAILURE) throw;
      refused_.insert(&launch);
      count_of(tally_, "refused")++;
    }
  }

  /// The case as it was carried out.
  Case accepted() const {
    Case result = case_;
    result.commands.clear();
    for (const Command &command : case_.commands)
      if (!refused_.contains(std::get_if<LaunchCommand>(&command)))
        result.commands.push_back(command);
    return result;
  }

private:
  std::size_t bytes_bound(const LaunchCommand &launch) const {
    std::set<BufferId> parents;
    for (const LaunchCommand::Argument &argument : launch.arguments)
      if (const auto *id = std::get_if<BufferId>(&argument))
        parents.insert(case_.buffer(*id).parent.value_or(*id));
    std::size_t bytes = 0;
    for (const BufferId id : parents) bytes += case_.buffer(id).size;
    return bytes;
  }

  const Case &case_;
  std::size_t cap_;
  Tally &tally_;
  std::set<const LaunchCommand *> refused_;
};

void add_report(const Report &report, Tally &tally) {
  for (const KernelReport &kernel : report.kernels) {
    count_of(tally, "launches") += kernel.launches;
    count_of(tally, "split") += kernel.split_launches;
    count_of(tally, "fused") += kernel.fused_launches;
    for (const std::string &rung : kernel.merges) count_of(tally, rung)++;
    count_of(tally, "whole") += kernel.split_launches == 0 ? 1 : 0;
  }
}

} // namespace

Tally run_trial(std::uint64_t seed, const std::filesystem::path &file) {
  Dice dice(~seed);
  // Any four seeds in a row have each of these.
  const bool in_place = seed % 4 == 0 || (seed % 4 == 3 && dice.one_in(2)), fuses = seed % 4 == 3;
  const bool capped = seed % 4 == 2 || (fuses && dice.one_in(4));
  const std::size_t cap = capped ? dice.between(2000, 9000) : 0;
  choose("CLCL_IN_PLACE", in_place ? "1" : "0");
  choose("CLCL_DEVICE_MEMORY", capped ? std::to_string(cap) : "");
  choose("CLCL_FUSE", fuses ? "always" : "");
  // Fusing needs `auto`, and any other schedule has all devices build at once.
  setenv("CLCL_SCHEDULE", fuses ? "auto" : "static", 1);
  const std::string schedules[] = {
      dice.pick({"static", "static", "weighted"}),
      dice.pick({"static,1", "static,2", "static,3", "custom", "custom"}),
      fuses ? "auto" : dice.pick({"dynamic,1", "dynamic,2", "guided", "auto"})};

  const Case test_case = load_case(file);
  std::cout << "on one plain device" << std::endl;
  const auto plain = make_plain_backend(test_case);
  const std::vector<Observation> expected = replay(test_case, *plain);

  Tally tally{};
  const Context context;
  const Program program = Program::from_file(context, file, test_case.options);
  for (const std::string &name : schedules) {
    std::cout << "under the schedule " << name << std::endl;
    CappedBackend backend({context, program, schedule_named(name, seed, context.devices().size())},
                          test_case, cap, tally);
    const std::vector<Observation> found = replay(test_case, backend);
    const Case accepted = backend.accepted();
    const bool complete = accepted.commands.size() == test_case.commands.size();
    const std::string difference =
        first_difference(test_case, complete ? expected : replay(accepted, *plain), found);
    if (!difference.empty()) throw std::runtime_error(difference);
  }
  add_report(context.report(), tally);
  return tally;
}

} // namespace clcl::test
