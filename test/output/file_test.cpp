#include "exec/output/output.hpp"
#include "exec/output/serialization.hpp"
#include "exec/system/text.hpp"
#include "sample.hpp"

#include <gmock/gmock.h>
#include <unistd.h>

namespace clcl::test {
namespace {

namespace fs = std::filesystem;
using exec::Output;

/// Each `Output` stands for one process of a `clcl run`.
class OutputFile : public testing::Test {
protected:
  OutputFile() {
    fs::create_directories(folder);
    setenv("CLCL_DRIVERS", "", 1);
  }
  ~OutputFile() override {
    fs::remove_all(folder);
    unsetenv("CLCL_DRIVERS");
  }

  exec::Recording report() const { return exec::parse_report(exec::read_file(path).value()); }
  exec::Recording trace() const {
    return exec::parse_embedded_recording(exec::read_file(path).value());
  }

public:
  fs::path folder = fs::temp_directory_path() / ("clcl output " + std::to_string(getpid()));
  fs::path path = folder / "out.json";
};

TEST_F(OutputFile, ConcurrentWritersAddUpAndCountNothingTwice) {
  std::vector<std::thread> writers(4);
  for (std::thread &writer : writers)
    writer = std::thread([&] {
      Output output(Output::Kind::Trace, path);
      for (std::size_t rounds = 1; rounds <= 5; ++rounds)
        output.update(sample_recording(hostile_name, rounds, hostile_name));
    });
  for (std::thread &writer : writers) writer.join();
  const exec::Recording all = trace();
  EXPECT_EQ(all.events(), 4U * 5 * 8);
  ASSERT_EQ(all.kernels.size(), 2U);
  EXPECT_EQ(all.kernels[0].launches, 20U);
  EXPECT_THAT(all.kernels[0].groups, testing::ElementsAre(1500, 500));
  EXPECT_EQ(all.kernels[1].launches, 400U);
}

TEST_F(OutputFile, DevicesOfOneNameAreMatchedByNumberOrElseInOrder) {
  exec::Recording twins = sample_recording("blur", 1, "Small CPU");
  Output(Output::Kind::Report, path).update(twins);
  Output(Output::Kind::Report, path).update(twins);
  EXPECT_THAT(report().kernels.at(0).groups, testing::ElementsAre(150, 50));

  Output(Output::Kind::Report, path).reset();
  for (const std::size_t first : {0, 1}) {
    twins.devices[0].number = first;
    twins.devices[1].number = 1 - first;
    Output(Output::Kind::Report, path).update(twins);
  }
  EXPECT_THAT(report().kernels.at(0).groups, testing::ElementsAre(100, 100));
}

TEST_F(OutputFile, AProcessOnItsOwnOverwritesUnlessItDidNothing) {
  unsetenv("CLCL_DRIVERS");
  Output(Output::Kind::Trace, path).update(sample_recording("blur", 3));
  Output(Output::Kind::Trace, path).update(sample_recording("blur", 2));
  Output(Output::Kind::Trace, path).update({});
  EXPECT_EQ(trace().events(), 16U);
}

TEST_F(OutputFile, OtherContentsAreReplaced) {
  exec::write_file(path, R"({"version": 1, "kernels": 7})");
  Output(Output::Kind::Report, path).update(sample_recording());
  EXPECT_EQ(report().kernels.at(0).launches, 3U);
}

TEST_F(OutputFile, ALargeTraceWaitsUntilItHasDoubled) {
  Output output(Output::Kind::Trace, path);
  output.update(sample_recording("blur", 100));
  EXPECT_FALSE(output.worth_updating(sample_recording("blur", 199)));
  EXPECT_TRUE(output.worth_updating(sample_recording("blur", 200)));
}

TEST_F(OutputFile, ALinkStaysALink) {
  fs::create_symlink("out.json", folder / "link");
  Output(Output::Kind::Report, folder / "link").update(sample_recording());
  EXPECT_TRUE(is_symlink(folder / "link"));
  EXPECT_EQ(report().kernels.size(), 2U);
}

TEST_F(OutputFile, TheSuffixChoosesThePage) {
  for (const auto &[name, page] :
       {std::pair{"a.html", true}, {"a.HTM", true}, {"a.html.json", false}}) {
    Output(Output::Kind::Trace, folder / name).reset();
    EXPECT_EQ(exec::read_file(folder / name)->starts_with("<!DOCTYPE"), page) << name;
  }
}

TEST_F(OutputFile, APipeWithoutAReaderIsAnErrorAndNoSignal) {
  int ends[2];
  ASSERT_EQ(pipe(ends), 0);
  close(ends[0]);
  EXPECT_THROW(exec::Destination("/dev/fd/" + std::to_string(ends[1])).write("x"), exec::Error);
  close(ends[1]);
}

} // namespace
} // namespace clcl::test
