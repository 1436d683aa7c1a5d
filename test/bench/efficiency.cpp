// An even split of compute-bound work over 2, 4 and 8 equal CPU devices, against one of them.
#include "scramble.hpp"
#include "workload.hpp"

#include <algorithm>
#include <bit>

namespace clcl::bench {
namespace {

/// Up to eight sub-devices of the first CPU, or, if that has one core, it and its twins.
std::vector<Device> equal_cpus() {
  std::vector<Device> all = devices("all");
  const auto found = std::ranges::find_if(all, is_cpu);
  if (found == all.end()) throw Skipped("there is no CPU device");
  const cl_uint units = plain_handle(*found).getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>();
  if (units > 1)
    return devices(std::to_string(found - all.begin()) + '/' +
                   std::to_string(std::min(8U, std::bit_floor(units))));
  std::erase_if(all, [name = found->name](const Device &device) { return device.name != name; });
  if (all.size() < 2) throw Skipped("the only CPU device has one compute unit");
  return all;
}

void measure_efficiency(const Referee &referee) {
  const std::vector<Device> parts = equal_cpus();
  Scramble job(Scramble::Load::Even, parts);
  const std::string source = Scramble::source();
  const test::PlainProgram plain(plain_handle(parts[0]), source, distinct_option());
  Contest contest{job.description(),
                  {{"plain OpenCL", parts[0].name, [&] { job.run(plain); }}},
                  [&] { return job.check(); }};

  for (std::size_t count = 2; count <= std::min<std::size_t>(8, parts.size()); count *= 2) {
    const std::vector<Device> used(parts.begin(), parts.begin() + count);
    const Context context(used);
    const Kernel kernel =
        Kernel(Program::from_source(context, source, distinct_option()), "scramble")
            .with(Schedule("static"));
    const auto note = [count](const Outcome &outcome) {
      return "efficiency " + fixed(outcome.speed_up / count, 3);
    };
    const std::string over = " over " + std::to_string(count);
    contest.contenders.push_back({"by hand" + over, describe(used), job.by_hand(count), note});
    contest.contenders.push_back({"clcl, static" + over, describe(used),
                                  [&job, context, kernel] { job.run(context, kernel); }, note});
  }
  referee.hold(contest);
}

const Registration efficiency("efficiency", measure_efficiency);

} // namespace
} // namespace clcl::bench
