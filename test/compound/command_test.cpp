// `clcl run` and `clcl profile`, started as a user would.
#include "fixture.hpp"

#include <csignal>
#include <sys/wait.h>

namespace clcl::test {
namespace {

struct Outcome {
  int status; ///< The exit status, or the negated signal.
  std::string output;
};

/// Runs `clcl` in the scratch folder. In the shell words of `arguments`, `"$SELF"` is this program.
Outcome run_clcl(const std::string &arguments) {
  const ScopedVariable folder("SCRATCH", scratch_folder()), clcl("TOOL", program_folder() / "clcl"),
      self("SELF", program_folder() / "test-compound");
  FILE *pipe = popen((R"(cd "$SCRATCH" && exec "$TOOL" )" + arguments + " 2>&1").c_str(), "r");
  std::string output;
  for (int c = 0; (c = std::fgetc(pipe)) != EOF;) output += char(c);
  const int status = pclose(pipe);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), output};
}

/// Runs a client that must succeed, and returns its output and its report.
std::pair<std::string, Report> run_reported(const std::string &command, const std::string &client) {
  const auto [status, output] =
      run_clcl(command + R"( --report 'the report.json' -- "$SELF" --client )" + client);
  EXPECT_EQ(status, 0) << output;
  return {output, read_report(scratch_folder() / "the report.json")};
}

TEST(Run, PassesOnArgumentsStatusAndSignals) {
  EXPECT_EQ(run_clcl("run -- printf '%s|' 'a b' --verify -- ''").output, "a b|--verify|--||");
  EXPECT_EQ(run_clcl("run sh -c 'exit 42'").status, 42);
  EXPECT_EQ(run_clcl("run -- sh -c 'kill -TERM $$'").status, -SIGTERM);
  EXPECT_EQ(run_clcl("run -- ./missing").status, 127);
}

TEST(Run, NamesAMistakeBeforeTheProgramStarts) {
  for (const auto &[flags, named] : {std::pair{"--schedule fastest", "fastest"},
                                     {"--schedule dynamic,many", "many"},
                                     {"--devices 99", "no device 99"},
                                     {"--devices first", "first"},
                                     {"--device-type fpga", "fpga"},
                                     {"--identity nobody", "nobody"},
                                     {"--report no/such/folder.json", "no/such"},
                                     {"--shedule static", "--shedule"}}) {
    const auto [status, output] = run_clcl(std::string("run ") + flags + " -- echo started");
    EXPECT_NE(status, 0) << flags;
    EXPECT_THAT(output, testing::HasSubstr(named));
    EXPECT_THAT(output, testing::Not(testing::HasSubstr("started\n")));
  }
  EXPECT_THAT(run_clcl("run --").output, testing::HasSubstr("program is required"));
}

TEST(Run, TakesTheDevicesAndTheTypeFromItsFlags) {
  const auto [output, report] =
      run_reported("run --devices 1 --device-type accelerator", "devices");
  EXPECT_EQ(output, "device clcl compound device of type 8\n");
  EXPECT_THAT(report.at("advance").groups, testing::ElementsAre(item_count / group_size));
}

TEST(Run, ShowsThePrimarysFaceUnlessToldOtherwise) {
  const auto face = [](const std::string &flags) {
    return run_clcl("run -q " + flags + R"( -- "$SELF" --client introduce)").output;
  };
  const cl::Device real = real_devices().at(0);
  const cl::Platform platform(real.getInfo<CL_DEVICE_PLATFORM>());
  const std::string vendor = platform.getInfo<CL_PLATFORM_VENDOR>();
  const std::string rest = real.getInfo<CL_DEVICE_VENDOR>() + '|' +
                           std::to_string(real.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>()) + '|' +
                           std::to_string(real.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>());
  EXPECT_EQ(face("--devices 0"), "clcl|" + vendor + "|clcl compound device|" + rest);
  EXPECT_EQ(face("--devices 0 --identity primary"),
            platform.getInfo<CL_PLATFORM_NAME>() + '|' + vendor + '|' +
                real.getInfo<CL_DEVICE_NAME>() + '|' + rest);

  cl_uint units = 0;
  cl_ulong least = UINT64_MAX;
  for (const cl::Device &member : real_devices()) {
    units += member.getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>();
    least = std::min(least, member.getInfo<CL_DEVICE_LOCAL_MEM_SIZE>());
  }
  const std::string own = "|" + std::to_string(units) + '|' + std::to_string(least);
  EXPECT_EQ(face("--identity clcl"), "clcl|clcl|clcl compound device|clcl" + own);
  EXPECT_THAT(face(""), testing::Not(testing::EndsWith(own)));
}

TEST(Run, KeepsToItsMembersLimitsUnderItsOwnIdentity) {
  const auto [status, output] = run_clcl(R"(run -q --identity clcl -- "$SELF" --client members)");
  EXPECT_EQ(status, 0) << output;
}

TEST(Features, AreThoseOfTheDeviceThatIsShown) {
  const auto shown = [](const std::string &command) {
    return run_clcl(command + R"( -q -- "$SELF" --client features)").output;
  };
  const std::string all = "svm++ sub-groups++ spirv++++\n";
  EXPECT_EQ(shown("run"), all);
  EXPECT_EQ(shown("run --identity clcl --devices gpu"), "svm-- sub-groups-- spirv----\n");
  EXPECT_THAT(shown("profile"), testing::HasSubstr(all));
  const ScopedVariable without("POSING_FEATURES", "0");
  EXPECT_EQ(shown("run"), "svm-- sub-groups-- spirv----\n");
}

TEST(Run, PrintsEachLineOnce) {
  const auto [output, report] = run_reported("run", "print");
  EXPECT_THAT(output, testing::AnyOf("item 1\nitem 1001\n", "item 1001\nitem 1\n"));
  EXPECT_EQ(report.at("say").split_launches, 1U);
}

TEST(Verify, IsSilentOnARightKernel) {
  const auto [output, report] = run_reported("run --verify", "devices");
  EXPECT_THAT(output, testing::Not(testing::HasSubstr("verification")));
  EXPECT_EQ(report.at("advance").verified_launches, 1U);
  EXPECT_EQ(report.at("advance").mismatches, 0U);
}

TEST(Verify, NamesKernelBufferAndIndexOfARace) {
  const ScopedVariable separate("CLCL_IN_PLACE", "0");
  if (real_devices().size() != 2 || real_devices()[0].getInfo<CL_DEVICE_MAX_COMPUTE_UNITS>() != 1)
    GTEST_SKIP() << "the race has one outcome only on two devices that run groups in order";
  const auto [output, report] = run_reported("run --verify", "race");
  EXPECT_THAT(output, testing::ContainsRegex("kernel 'race', buffer 'chain'.* index 512: 0 .* 7 "));
  EXPECT_EQ(report.at("race").mismatches, 1U);
}

TEST(Verify, ComparesAllButTheEntriesOfAList) {
  const ScopedVariable verify("CLCL_VERIFY", "1"), interleaved("CLCL_SCHEDULE", "static,1");
  const Report report = report_on([] {
    const Bench bench;
    const cl::Program program = bench.build(R"(
      kernel void keep(global uint *length, global uint *list) {
        if (get_local_id(0) == 0) list[1 + atomic_inc(length)] = get_group_id(0);
      })");
    const cl::Buffer both = bench.buffer();
    bench.launch(program, "keep", {}, both, both);
    EXPECT_EQ(bench.read(both)[0], item_count / group_size);
  });
  EXPECT_THAT(report.at("keep").merges, testing::ElementsAre("append"));
  EXPECT_EQ(report.at("keep").verified_launches, 1U);
  EXPECT_EQ(report.at("keep").mismatches, 0U);
}

TEST(Exit, FinishesPendingWorkAndReportsIt) {
  for (const char *client : {"pending", "thread"})
    EXPECT_EQ(run_reported("run", client).second.at("advance").split_launches, 50U) << client;
}

TEST(Exit, LeavesOpenClUsableInStaticDestructors) {
  const auto [output, report] = run_reported("run", "linger");
  EXPECT_EQ(output, "right\n");
  EXPECT_EQ(report.at("advance").split_launches, 1U);
}

TEST(Profile, ShowsEachRealDeviceAndSplitsNothing) {
  const auto [output, report] = run_reported("profile", "devices");
  const std::vector<cl::Device> devices = real_devices();
  for (const cl::Device &device : devices)
    EXPECT_THAT(output, testing::HasSubstr("device " + device.getInfo<CL_DEVICE_NAME>()));
  EXPECT_EQ(report.at("advance").launches, devices.size());
  EXPECT_EQ(report.at("advance").split_launches, 0U);
  EXPECT_THAT(report.at("advance").groups, testing::Each(item_count / group_size));
}

TEST(Profile, WorksWithOneDevice) {
  const ScopedVariable one("POCL_DEVICES", "basic");
  const auto [output, report] = run_reported("profile", "devices");
  EXPECT_EQ(report.at("advance").launches, std::ranges::count(output, '\n'));
  EXPECT_THAT(output, testing::Not(testing::HasSubstr("compound")));
}

} // namespace
} // namespace clcl::test
