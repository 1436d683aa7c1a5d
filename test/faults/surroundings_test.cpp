// Faults of the rewriter, the folders, the drivers' list, a server and the process itself.
#include "support/plain_opencl.hpp"

#include "faulty_driver.hpp"
#include "scenario.hpp"
#include "support/drivers.hpp"
#include "support/scratch.hpp"

#include <atomic>
#include <clcl/clcl.hpp>
#include <csignal>
#include <fstream>
#include <gmock/gmock.h>
#include <thread>
#include <unistd.h>

namespace clcl::test {
namespace {

using testing::HasSubstr;

std::unique_ptr<FrontEnd> open_library() { return open_library_front_end(false); }

class Surroundings : public testing::Test {
protected:
  Surroundings() { GTEST_FLAG_SET(death_test_style, "threadsafe"); }

  /// Returns the report of a run that has to be right.
  std::string play_right(const Opener &open) const {
    const std::filesystem::path file = scratch.path() / "report.json";
    std::filesystem::remove(file);
    const ScopedVariable wanted("CLCL_REPORT", file);
    const Outcome outcome = play(open);
    EXPECT_EQ(outcome.error.value_or("") + outcome.wrong, "") << outcome.warnings;
    // A thread of clcl's may be the one that lets go of the context.
    for (int i = 0; i < 6000 && !outcome.error && !exists(file); ++i)
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    std::string report;
    std::getline(std::ifstream(file), report, '\0');
    return report;
  }

  const ScratchFolder scratch;
  const ScopedVariable schedule{"CLCL_SCHEDULE", "static"};
  const ScopedVariable cache{"CLCL_CACHE_DIR", scratch.path() / "cache"};
};

TEST_F(Surroundings, ABrokenRewriterCostsOnlyTheSplit) {
  // Its fifth argument is the output, and its seventh the list of inputs.
  const std::string outputs = R"(out=$5 inputs=$7; json=${out%.cl}.json; )";
  const std::pair<std::string, std::string> rewriters[] = {
      {"kill -KILL $$", "signal 9"},
      {"echo 'kernel void' >\"$5\"; kill -SEGV $$", "signal 11"},
      {"exit 0", "no result"},
      {"exit 3", "status 3"},
      {outputs + R"(echo 1 | tee "$out" "$json" "$inputs")", "no result"},
      {outputs + R"(echo '{"read": [], "absent": []}' | tee "$out" "$json" "$inputs")", "metadata"},
      {outputs + R"(echo '{"read": 1, "absent": 2}' | tee "$out" "$json" "$inputs")", "no result"},
  };
  for (const auto &[script, cause] : rewriters) {
    SCOPED_TRACE(script);
    const auto tool = scratch.write("rewriter", "#!/bin/sh\nulimit -c 0\n" + script + '\n');
    permissions(tool, std::filesystem::perms::owner_all);
    const ScopedVariable named("CLCL_REWRITER", tool);
    EXPECT_THAT(play_right(open_compound_front_end), HasSubstr(cause));
    EXPECT_THAT(play(open_library).error.value_or(""), HasSubstr(cause));
  }
}

TEST_F(Surroundings, UnusableFoldersCostOnlyTime) {
  const std::filesystem::path file = scratch.write("file", "");
  for (const char *variable : {"CLCL_CACHE_DIR", "TMPDIR"})
    for (const std::filesystem::path &place : {file, std::filesystem::path("/proc/self")}) {
      std::filesystem::remove_all(scratch.path() / "cache");
      const ScopedVariable unusable(variable, place);
      EXPECT_THAT(play_right(open_compound_front_end), HasSubstr("\"slice\"")) << variable << place;
    }
}

TEST_F(Surroundings, ExchangedEntriesAreNotRun) {
  const auto result_of = [](int value) {
    const Context context;
    const std::string source = "kernel void put(global int *out) { *out = VALUE; }";
    std::array<int, 1> out{};
    const Buffer buffer(context, out);
    Kernel(Program::from_source(context, source, "-DVALUE=" + std::to_string(value)),
           "put")({{1}}, buffer);
    buffer.read(out);
    return out[0];
  };
  result_of(1), result_of(2);
  const std::filesystem::path folder = scratch.path() / "cache/rewritten";
  std::filesystem::remove(folder / "tally");
  const std::vector<std::filesystem::path> entries(std::filesystem::directory_iterator(folder), {});
  ASSERT_EQ(entries.size(), 2U);
  ASSERT_EQ(renameat2(0, entries[0].c_str(), 0, entries[1].c_str(), RENAME_EXCHANGE), 0);
  EXPECT_EQ(result_of(1), 1);
  EXPECT_EQ(result_of(2), 2);
}

TEST_F(Surroundings, AHugeBufferIsAnErrorOfItsOwn) {
  const Context context;
  const Buffer huge(context, 1ULL << 47);
  EXPECT_THAT([&] { huge.acquire(); }, testing::ThrowsMessage<Error>(HasSubstr("host memory")));
  play_right(open_library);
}

TEST(Process, WithoutDevicesSaysSo) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto attempt = [] {
    setenv("CLCL_DRIVERS", "/nowhere/libdriver.so:libm.so.6", 1);
    const Outcome compound = play(open_compound_front_end), library = play(open_library);
    std::exit(compound.error && compound.warnings.find("no OpenCL device") != std::string::npos &&
                      library.error.value_or("").starts_with("no OpenCL device")
                  ? 7
                  : 1);
  };
  EXPECT_EXIT(attempt(), testing::ExitedWithCode(7), "");
}

TEST(Process, WhoseServerDiesAsItConnectsSaysSo) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto attempt = [] {
    const FaultyDriver driver(Fault::Silence, 1);
    const Outcome outcome = play(open_library);
    const bool told =
        (outcome.error.value_or("") + outcome.warnings).find("CL_DEVICE_NOT_AVAILABLE") !=
        std::string::npos;
    std::exit(driver.struck() == "clCreateContext" && told && outcome.wrong.empty() ? 7 : 1);
  };
  EXPECT_EXIT(attempt(), testing::ExitedWithCode(7), "");
}

class Exit : public testing::TestWithParam<int> {};

TEST_P(Exit, WhileOtherThreadsBuildLeavesNothingBehind) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto folder_for = [](pid_t parent) {
    return std::filesystem::temp_directory_path() / ("clcl exit " + std::to_string(parent));
  };
  const auto exit_while_building = [&] {
    const std::filesystem::path folder = folder_for(getppid());
    setenv("CLCL_CACHE_DIR", (folder / "cache").c_str(), 1);
    setenv("TMPDIR", (folder / "tmp").c_str(), 1);
    const cl::Context context{cl::Device(load_compound_device())};
    for (int thread = 0; thread < 2; ++thread)
      std::thread([context, thread] {
        for (auto number = std::chrono::steady_clock::now().time_since_epoch().count();; ++number)
          built(context, "kernel void put(global long *out) { out[get_global_id(0)] = " +
                             std::to_string(2 * number + thread) + "; }");
      }).detach();
    while (std::filesystem::is_empty(folder / "tmp")) std::this_thread::yield();
    std::this_thread::sleep_for(std::chrono::milliseconds(GetParam()));
    std::exit(7);
  };
  const std::filesystem::path folder = folder_for(getpid());
  if (!testing::internal::InDeathTestChild()) create_directories(folder / "tmp");
  EXPECT_EXIT(exit_while_building(), testing::ExitedWithCode(7), "");
  EXPECT_TRUE(std::filesystem::is_empty(folder / "tmp"));
  remove_all(folder);
}

INSTANTIATE_TEST_SUITE_P(AfterMilliseconds, Exit, testing::Values(0, 150, 600));

/// For test/run-remote, which names the server. It dies SERVER_LIFE milliseconds after a first run.
TEST(Server, ThatDiesCostsAtMostAnError) {
  const char *server = std::getenv("POCLD_PID"), *life = std::getenv("SERVER_LIFE");
  if (server == nullptr) GTEST_SKIP() << "run it under tools/dev remote";
  const ScopedVariable schedule("CLCL_SCHEDULE", "static");
  std::atomic<bool> dead = false;
  std::jthread killer;
  for (int runs_after = 0; runs_after < 2; runs_after += dead ? 1 : 0) {
    const bool dead_before = dead;
    const Outcome outcome = play(open_compound_front_end);
    ASSERT_EQ(outcome.wrong, "");
    if (outcome.error) {
      EXPECT_THAT(*outcome.error + outcome.warnings, HasSubstr("failed with CL_"));
      EXPECT_TRUE(killer.joinable() && !dead_before) << *outcome.error << outcome.warnings;
    }
    if (killer.joinable()) continue;
    killer = std::jthread([&] {
      std::this_thread::sleep_for(std::chrono::milliseconds(life ? std::stoi(life) : 0));
      kill(std::stoi(server), SIGKILL);
      dead = true;
    });
  }
}

} // namespace
} // namespace clcl::test
