#include "trial.hpp"

#include "support/plain_opencl.hpp"

#include "clcl_backend.hpp"
#include "random.hpp"
#include "sequence.hpp"
#include "support/drivers.hpp"

#include <algorithm>
#include <fstream>
#include <functional>
#include <iostream>
#include <nlohmann/json.hpp>
#include <set>
#include <thread>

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
  Random random(seed);
  if (name == "weighted") {
    std::vector<double> weights(devices);
    for (double &weight : weights) weight = random.between(1, 5);
    return Schedule::weighted(weights);
  }
  if (name != "custom") return Schedule(name);
  return Schedule::custom([random](std::uint64_t groups, std::size_t count) mutable {
    std::vector<Chunk> chunks;
    for (; groups > 0; groups -= chunks.back().groups)
      chunks.push_back(
          {std::min<std::uint64_t>(groups, random.between(1, 5)), random.below(count)});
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

void add_kernel(const KernelReport &kernel, const Case &test_case, Tally &tally) {
  count_of(tally, "launches") += kernel.launches;
  count_of(tally, "split") += kernel.split_launches;
  count_of(tally, "fused") += kernel.fused_launches;
  for (const std::string &strategy : kernel.merges) count_of(tally, strategy)++;
  count_of(tally, "whole") += kernel.split_launches == 0 ? 1 : 0;
  if (!test_case.units.empty()) count_of(tally, "split after linking") += kernel.split_launches;

  bool images = false, addresses = false;
  for (const Command &command : test_case.commands)
    if (const auto *launch = std::get_if<LaunchCommand>(&command);
        launch != nullptr && launch->kernel == kernel.name)
      for (const LaunchCommand::Argument &argument : launch->arguments)
        if (const auto *id = std::get_if<BufferId>(&argument)) {
          images = images || test_case.buffer(*id).is_image();
          addresses = addresses || test_case.buffer(*id).holds_addresses;
        }
  if (addresses) count_of(tally, "with stored addresses") += kernel.launches;
  if (!images) return;
  count_of(tally, "split with images") += kernel.split_launches;
  count_of(tally, "whole with images") += kernel.launches - kernel.split_launches;
}

void require_same(const Case &test_case, const std::vector<Observation> &expected,
                  const std::vector<Observation> &found) {
  const std::string difference = first_difference(test_case, expected, found);
  if (!difference.empty()) throw std::runtime_error(difference);
}

/// Adds the report on the one context that `body` makes.
void add_report(const Case &test_case, const std::filesystem::path &report, Tally &tally,
                const std::function<void()> &body) {
  setenv("CLCL_REPORT", report.c_str(), 1);
  body();
  // The report is written when the context has gone, which one of clcl's threads may see to.
  nlohmann::json json;
  while ((json = nlohmann::json::parse(std::ifstream(report), nullptr, false)).is_discarded())
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  std::filesystem::remove(report);
  for (const nlohmann::json &entry : json.at("kernels")) {
    KernelReport kernel;
    entry.at("name").get_to(kernel.name);
    entry.at("launches").get_to(kernel.launches);
    entry.at("split_launches").get_to(kernel.split_launches);
    entry.at("fused_launches").get_to(kernel.fused_launches);
    entry.at("merges").get_to(kernel.merges);
    add_kernel(kernel, test_case, tally);
    count_of(tally, "specialised") += entry.at("specialized_launches").get<std::uint64_t>();
  }
}

} // namespace

Tally run_trial(std::uint64_t seed, const std::filesystem::path &file) {
  const Case test_case = load_case(file);
  Random random(~seed);
  // Any four seeds in a row have each of these.
  const bool in_place = seed % 4 == 0 || (seed % 4 == 3 && random.one_in(2)), fuses = seed % 4 == 3;
  // Only the C++ interface says which launch was refused, and one that stores an address must run.
  const bool capped = (is_capped(seed) || (fuses && random.one_in(4))) &&
                      !test_case.needs_opencl() &&
                      std::ranges::none_of(test_case.buffers, &CaseBuffer::holds_addresses);
  const std::size_t cap = capped ? random.between(2000, 9000) : 0;
  choose("CLCL_IN_PLACE", in_place ? "1" : "0");
  choose("CLCL_DEVICE_MEMORY", capped ? std::to_string(cap) : "");
  choose("CLCL_FUSE", fuses ? "always" : "");
  choose("CLCL_SPECIALIZE", seed % 3 == 2 ? "always" : "never");
  // Fusing needs `auto`, and any other schedule has all devices build at once.
  setenv("CLCL_SCHEDULE", fuses ? "auto" : "static", 1);
  const std::string schedules[] = {
      random.pick({"static", "static", "weighted"}),
      random.pick({"static,1", "static,2", "static,3", "custom", "custom"}),
      fuses ? "auto" : random.pick({"dynamic,1", "dynamic,2", "guided", "auto"})};

  std::cout << "on one plain device" << std::endl;
  const auto plain = make_plain_backend(test_case);
  const std::vector<Observation> expected = replay(test_case, *plain);

  Tally tally{};
  const std::filesystem::path report = file.parent_path() / "report.json";
  if (test_case.needs_opencl()) {
    std::cout << "on the compound device" << std::endl;
    for (const std::string &name : schedules) {
      // A variable cannot hold those that are made in code.
      choose("CLCL_SCHEDULE", name == "weighted" ? "static" : name == "custom" ? "static,1" : name);
      add_report(test_case, report, tally, [&] {
        static const cl::Device device(load_compound_device());
        require_same(test_case, expected,
                     replay(test_case, *make_plain_backend(test_case, device)));
      });
    }
    return tally;
  }
  add_report(test_case, report, tally, [&] {
    const Context context;
    const Program program = Program::from_file(context, file, test_case.options);
    for (const std::string &name : schedules) {
      std::cout << "under the schedule " << name << std::endl;
      CappedBackend backend(
          {context, program, schedule_named(name, seed, context.devices().size())}, test_case, cap,
          tally);
      const std::vector<Observation> found = replay(test_case, backend);
      const Case accepted = backend.accepted();
      const bool complete = accepted.commands.size() == test_case.commands.size();
      require_same(test_case, complete ? expected : replay(accepted, *plain), found);
    }
  });
  return tally;
}

} // namespace clcl::test
