// The CLCL_* variables, which a context reads when it is made.
#include "fixture.hpp"
#include "kernels.clcl.h"

#include <nlohmann/json.hpp>

#include <cstdlib>
#include <fstream>
#include <unistd.h>

namespace clcl::test {
namespace {

namespace fs = std::filesystem;

class Variables : public WithVariables {
protected:
  /// Launches a kernel that splits, twice, and one that cannot, in 6 groups each.
  static void work(const Context &context) {
    const Program program(context, kernels_cl);
    const Buffer values(context, indices(24)), counter(context, indices(1));
    Kernel(program, "add")({{24}, {4}}, values, 1);
    Kernel(program, "add")({{24}, {4}}, values, 1);
    Kernel(program, "take_turns")({{24}, {4}}, counter, values);
    EXPECT_EQ(read_ints(values).back(), 26);
  }
};

TEST_F(Variables, ChooseDevicesAndSchedule) {
  const std::vector<Device> all = devices("all");
  set("CLCL_DEVICES", "1,0");
  set("CLCL_SCHEDULE", "static,5");
  const Context context;
  ASSERT_EQ(context.devices().size(), 2U);
  EXPECT_EQ(context.devices()[0].id, all[1].id);
  work(context);
  EXPECT_THAT(report_of(context, "add").groups, testing::ElementsAre(10, 2));
}

TEST_F(Variables, ABadValueIsNamed) {
  set("CLCL_SCHEDULE", "soonest");
  EXPECT_THAT([] { Context(); }, fails_with(CL_INVALID_VALUE, "CLCL_SCHEDULE", "soonest"));
}

TEST_F(Variables, TheReportIsWrittenWhenTheLastContextEnds) {
  const ScratchFolder folder;
  set("CLCL_REPORT", folder.path() / "report.json");
  set("CLCL_DEVICES", "0,1");
  set("CLCL_SCHEDULE", "static");
  std::uint64_t bytes_moved = 0;
  {
    const Context context;
    work(context);
    bytes_moved = context.report().bytes_moved;
  }

  const auto report = nlohmann::json::parse(std::ifstream(folder.path() / "report.json"));
  EXPECT_EQ(report.at("version"), 2);
  EXPECT_EQ(report.at("bytes_moved"), bytes_moved);
  ASSERT_EQ(report.at("kernels").size(), 2U);
  const auto expected = nlohmann::json::parse(R"({"name": "add", "launches": 2, "split_launches": 2,
      "fused_launches": 0, "groups": [6, 6], "merges": ["slice"], "reason": null})");
  for (const auto &item : expected.items())
    EXPECT_EQ(report["kernels"][0].at(item.key()), item.value()) << item.key();
  EXPECT_EQ(report["kernels"][1].at("split_launches"), 0);
  EXPECT_THAT(report["kernels"][1].at("reason").get<std::string>(), testing::HasSubstr("atomic"));
}

TEST_F(Variables, TheReportIsWrittenAtExitIfAContextLivesOn) {
  const auto path_for = [](pid_t parent) {
    return fs::temp_directory_path() / ("clcl report " + std::to_string(parent));
  };
  const auto exit_at_work = [&] {
    set("CLCL_REPORT", path_for(getppid()));
    const Context context;
    work(context);
    std::exit(7);
  };
  ASSERT_EXIT(exit_at_work(), testing::ExitedWithCode(7), "");
  const auto report = nlohmann::json::parse(std::ifstream(path_for(getpid())));
  fs::remove(path_for(getpid()));
  EXPECT_EQ(report.at("kernels").at(0).at("launches"), 2);
}

class CountedRewriter : public Variables {
protected:
  /// Has the rewriter count its runs, each of which begins with the shell commands `first`.
  void count_calls(const std::string &first = "") {
    fs::create_symlink(program_folder() / "clcl-rewrite", folder.path() / "counting.real");
    const fs::path counting = folder.write("counting", "#!/bin/sh\necho >>\"$0.calls\"\n" + first +
                                                           "\nexec \"$0.real\" \"$@\"\n");
    fs::permissions(counting, fs::perms::owner_all);
    set("CLCL_REWRITER", counting);
    set("CLCL_CACHE_DIR", folder.path() / "cache");
  }

  std::uintmax_t calls_after_building(const std::string &start = "") {
    const Context context;
    Kernel(Program::from_source(context, start + "kernel void idle() {}"), "idle")({{1}, {1}});
    reason = report_of(context, "idle").reason;
    return fs::file_size(folder.path() / "counting.calls");
  }

  const ScratchFolder folder;
  std::string reason;
};

TEST_F(CountedRewriter, ARefusalAtALimitIsKeptUntilAHeaderChanges) {
  count_calls();
  const std::string include = "#include \"" + (folder.path() / "text.h").string() + "\"\n";
  folder.write("text.h", "constant char text[] = \"" + std::string(200000, 'x') + "\";\n");
  for (int run = 0; run < 2; ++run) {
    EXPECT_EQ(calls_after_building(include), 1U);
    EXPECT_THAT(reason, testing::HasSubstr("past the rewriter's limit"));
  }
  folder.write("text.h", "\n");
  EXPECT_EQ(calls_after_building(include), 2U);
  EXPECT_THAT(reason, testing::Not(testing::HasSubstr("limit")));
}

TEST_F(CountedRewriter, ARefusalForTimeOnTheClockIsNotKept) {
  // The source never arrives.
  count_calls(R"(mkfifo "$0.$$"; exec <>"$0.$$"; set -- "$@" --wall-limit 1)");
  EXPECT_EQ(calls_after_building(), 1U);
  EXPECT_THAT(reason, testing::HasSubstr("on the clock"));
  EXPECT_EQ(calls_after_building(), 2U);
}

TEST_F(CountedRewriter, TheCacheSparesItAndSurvivesDamage) {
  count_calls();
  EXPECT_EQ(calls_after_building(), 1U);
  EXPECT_EQ(calls_after_building(), 1U);
  for (const auto &entry : fs::recursive_directory_iterator(folder.path() / "cache"))
    if (entry.is_regular_file()) fs::resize_file(entry, entry.file_size() / 2);
  EXPECT_EQ(calls_after_building(), 2U);
  EXPECT_EQ(calls_after_building(), 2U);
}

TEST_F(Variables, OnlyPlainSourceNeedsTheRewriter) {
  const ScratchFolder folder;
  set("CLCL_REWRITER", folder.path() / "nothing");
  const Context context;
  work(context);
  EXPECT_THAT([&] { Program::from_source(context, "kernel void idle() {}"); },
              fails_with(CL_COMPILER_NOT_AVAILABLE, "nothing", "CLCL_REWRITER"));
}

} // namespace
} // namespace clcl::test
