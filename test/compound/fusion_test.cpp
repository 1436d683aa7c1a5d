// An unmodified program's pairs of launches, from test/fusion/cases, under `--fuse always`.
#include "fixture.hpp"
#include "replay/backend.hpp"

namespace clcl::test {
namespace {

class FusedPair
    : public testing::TestWithParam<std::pair<const std::string, std::filesystem::path>> {};

TEST_P(FusedPair, RunsAsOneLaunchAndComputesTheSame) {
  const ScopedVariable fuse("CLCL_FUSE", "always"), schedule("CLCL_SCHEDULE", "auto");
  const Case pair = load_case(GetParam().second);
  const auto expected = replay(pair, *make_plain_backend(pair, reference_device(real_devices())));
  const Report report = report_on([&] {
    const auto found = replay(pair, *make_plain_backend(pair, compound_device()));
    EXPECT_EQ(first_difference(pair, expected, found), "");
  });
  // A GPU leaves out the kernel of this case that returns before a barrier.
  if (GetParam().first == "conditional_barriers" &&
      std::ranges::any_of(real_devices(), [](const cl::Device &device) {
        return device.getInfo<CL_DEVICE_TYPE>() == CL_DEVICE_TYPE_GPU;
      }))
    return;
  for (const Command &command : pair.commands) {
    const KernelReport &kernel = report.at(std::get<LaunchCommand>(command).kernel);
    EXPECT_EQ(kernel.fused_launches, kernel.launches);
  }
}

INSTANTIATE_TEST_SUITE_P(, FusedPair,
                         testing::ValuesIn(find_cases(program_folder() / "../lib/fusion-cases")),
                         [](const auto &info) { return info.param.first; });

} // namespace
} // namespace clcl::test
