// The entry points for what the runtime and `clcl train` read.
#include "exec/drivers/discovery.hpp"
#include "exec/drivers/selection.hpp"
#include "exec/programs/timing_store.hpp"
#include "exec/system/text.hpp"
#include "footprints.hpp"
#include "fuzz.hpp"
#include "icd/binary.hpp"
#include "metadata/json.hpp"
#include "plan/balance.hpp"
#include "plan/models.hpp"
#include "support/scratch.hpp"
#include "train/measurements.hpp"
#include "unit/plan/imaginary_launch.hpp"

#include <cmath>

namespace clcl::test {
namespace {

/// The result of `parse`, unless it throws `Refusal`.
template <class Refusal, class Parse> auto unless(Parse parse) -> std::optional<decltype(parse())> {
  try {
    return parse();
  } catch (const Refusal &refusal) {
    demand(*refusal.what() != '\0', "a refusal has a message");
    return std::nullopt;
  }
}

void check_features(const std::vector<plan::Feature> &features) {
  for (const plan::Feature &feature : features)
    demand(std::isfinite(feature.value), "features are finite");
}

/// Plans a launch with arbitrary arguments.
void plan_launch(const metadata::Kernel &kernel, Random &random) {
  const std::uint64_t size = random.pick({100, 4096, 1 << 20});
  std::array<std::int32_t, 64> numbers{};
  for (std::int32_t &number : numbers)
    number = random.pick({0, 1, 7, 64, -1, INT32_MAX, INT32_MIN});
  std::vector<metadata::Argument> arguments(kernel.parameters.size());
  std::vector<plan::Binding> bindings;
  for (std::uint32_t i = 0; i < arguments.size(); i++) {
    if (is_buffer(kernel.parameters[i].kind)) {
      arguments[i].buffer_size = size;
      bindings.push_back({i, std::uint32_t(random.below(2)), {0, size}});
    } else {
      const auto bytes = as_bytes(std::span(numbers)).subspan(4 * (i % 32));
      arguments[i].value = bytes.first(std::min<std::uint64_t>(kernel.parameters[i].size, 64));
    }
  }
  metadata::Grid grid{2, {6, random.pick({1U, 5U}), 1}, {8, 2, 1}, {random.pick({0U, UINT32_MAX})}};
  if (const auto &required = kernel.required_local_size;
      required && std::ranges::max(*required) <= 1024)
    grid.local = *required;
  demand(grid.group_size() != 0, "a group has work-items");
  demand(kernel.rewritten || kernel.reason, "only what was rewritten is split");

  const plan::LaunchFacts facts{kernel, grid, arguments, bindings, 2};
  const plan::Division division = choose_division(facts, 3);
  const plan::Plan plan = make_plan(
      facts, division, plan::weighted_schedule({})({division.all().count, division.layer(), 3}));
  for (const plan::Piece &piece : plan.pieces)
    for (const plan::Touch &touch : piece.touches)
      demand((touch.need | touch.own).hull().end <= size, "footprints stay inside their buffers");
  dependencies(kernel);
  check_features(affinity_features(job_facts(facts, touch(facts, division, division.all()), size)));
}

bool accepts_metadata(std::string_view text) {
  const auto program = unless<metadata::FormatError>([&] { return metadata::from_json(text); });
  if (!program) return false;
  const std::string written = to_json(*program);
  demand(to_json(metadata::from_json(written)) == written, "metadata survives a round trip");
  Random random(std::hash<std::string>()(written));
  for (const metadata::Kernel &kernel : program->kernels) plan_launch(kernel, random);
  return true;
}

bool accepts_fusion(std::string_view text) {
  const auto pair = unless<metadata::FormatError>([&] { return metadata::fusion_from_json(text); });
  if (!pair) return false;
  const std::string written = to_json(*pair);
  demand(to_json(metadata::fusion_from_json(written)) == written, "a pair survives a round trip");
  find_excess(*pair, pair->local_bytes, {32768, 8, 1024});
  find_size_conflict(*pair, {32, 64});
  return true;
}

/// The text is what follows the first line, whose digest no mutation would get right.
bool accepts_binary(std::string_view text) {
  icd::unpack(text);
  const auto binary = icd::unpack(exec::seal("clcl-binary 1", text));
  if (!binary) return false;
  demand(binary->type != CL_PROGRAM_BINARY_TYPE_NONE && !binary->units.empty() &&
             (binary->linked || binary->units.size() == 1),
         "a binary is one of those that a build gives");
  const std::string packed = pack(*binary);
  demand(pack(icd::unpack(packed).value()) == packed, "a binary survives a round trip");
  return true;
}

bool accepts_models(std::string_view text) {
  const auto models = unless<std::invalid_argument>([&] { return plan::Models(text); });
  if (!models) return false;
  Random random(text.size());
  const metadata::Kernel kernel;
  for (int i = 0; i < 8; i++) {
    const auto some = [&] { return std::uint64_t(1) << random.below(30); };
    const plan::JobFacts job{kernel, {1, {some(), 1, 1}}, double(some()), some(), some(), some()};
    const double ratio = models->cpu_over_gpu(job);
    demand(ratio > 0 && std::isfinite(ratio), "a ratio is positive");
    const plan::Mix mix = models->fusion(job, job).value_or(plan::Mix());
    demand(0 < mix.first && mix.first < mix.period, "a mix has groups of both kernels");
  }
  return true;
}

/// Has `auto` decide with what it finds of the kernel `k` on two devices.
bool accepts_timings(std::string_view text) {
  const exec::Settings settings{.cache = scratch_folder()};
  exec::Cache(settings, exec::Cache::Kind::Timings).store("key", text);
  const auto store = exec::TimingStore::open(settings, "key", 2);
  plan::KernelHistory &history = store->history("k");
  if (history.shapes().empty()) return false;
  history.timings(plan::Shape::of(1e6, 10, history.shapes().begin()->first.group_size));

  constexpr std::uint64_t groups = 1 << 20;
  plan::ImaginaryLaunch launch(groups, 1);
  launch.at(0, metadata::AccessKind::Write, 1, 0);
  const plan::LaunchFacts facts = launch.facts();
  const plan::Machine machine{{{.kind = 0}, {.kind = 1}}, 2};
  const plan::Directory directory(4 * groups, 2);
  const std::vector<plan::StorageState> storages(2, {&directory});
  plan::PlanCache plans(facts.kernel);
  for (auto [shape, timings] : history.shapes()) {
    const plan::Decision decision =
        plan::Balancer().decide({machine, facts, storages, timings, 10.0 * groups, 0, 3}, plans);
    demand(decision.chunks.back().groups.end() == groups, "a decision covers the launch");
    timings.note_decision(decision.devices, 0);
  }
  return true;
}

bool accepts_measurements(std::string_view text) {
  const std::filesystem::path file = scratch_folder() / "measurements";
  exec::write_file(file, text);
  const auto all = unless<std::runtime_error>([&] { return train::read_measurements(file); });
  if (!all) return false;
  for (const auto &[key, job] : all->jobs) {
    check_features(plan::affinity_features(job.facts(all->testbed)));
    demand(train::typical(job.cpu) > 0 && train::typical(job.gpu) > 0, "times are positive");
  }
  for (const train::PairSample &pair : all->pairs)
    for (const auto &[mix, timings] : pair.fused) {
      demand(0 < mix.first && mix.first < mix.period, "a model can hold the mix");
      check_features(plan::fusion_features(all->jobs.at(pair.first).facts(all->testbed),
                                           all->jobs.at(pair.second).facts(all->testbed), mix));
    }
  return true;
}

/// Tries the text as a device list, and as the value of each variable that has a syntax.
bool accepts_settings(std::string_view text) {
  bool accepted = unless<exec::Error>([&] { return exec::select_devices(text); }).has_value();
  for (const char *name : {"CLCL_DEVICE_MEMORY", "CLCL_DEVICE_TYPE", "CLCL_FUSE", "CLCL_IN_PLACE",
                           "CLCL_QUEUES", "CLCL_SCHEDULE", "CLCL_SPECIALIZE"}) {
    // Unlike `setenv`, this keeps no copy.
    std::string entry = std::string(name).append("=").append(text);
    putenv(entry.data());
    const auto settings = unless<exec::Error>(exec::read_settings);
    unsetenv(name);
    if (!settings) continue;
    accepted = true;
    demand(settings->device_memory != 0U, "a cap is positive");
    if (settings->schedule) plan::cut(settings->schedule, {1000, 10, 3});
  }
  return accepted;
}

} // namespace

std::vector<FuzzTarget> fuzz_targets() {
  return {{"metadata", accepts_metadata, 1500},
          {"fusion", accepts_fusion, 500},
          {"footprints", accepts_footprints, 3000},
          {"binary", accepts_binary, 500},
          {"models", accepts_models, 1000},
          {"timings", accepts_timings, 500},
          {"measurements", accepts_measurements, 1000},
          {"settings", accepts_settings, 500}};
}

} // namespace clcl::test
