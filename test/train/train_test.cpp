#include "exec/jobs/models.hpp"
#include "exec/system/process.hpp"
#include "exec/system/text.hpp"
#include "train/workbench.hpp"

#include <cmath>
#include <gmock/gmock.h>
#include <numeric>
#include <set>

namespace clcl::train {
namespace {

using testing::HasSubstr;
using testing::internal::CaptureStderr;
using testing::internal::GetCapturedStderr;

constexpr std::string_view cpu_loving_model = R"({"version": 1,
  "affinity": {"nodes": [{"class": "cpu", "ratio": 0.125}]},
  "fusion": {"mixes": [], "nodes": [{"class": "separate", "ratio": 1}]}})";

class ModelFiles : public testing::Test {
protected:
  ModelFiles() { setenv("XDG_DATA_HOME", folder.path().c_str(), 1); }

  /// What the models say of some job.
  static double answer(const exec::Settings &settings) {
    const metadata::Kernel kernel;
    return exec::load_models(settings)->cpu_over_gpu({kernel});
  }

  exec::TemporaryFolder folder;
};

TEST_F(ModelFiles, TheUsersOwnComesFirstAndIsReadOnce) {
  create_directory(folder.path() / "clcl");
  exec::write_file(folder.path() / "clcl/model.json", cpu_loving_model);
  EXPECT_EQ(answer({}), 0.125);
  remove_all(folder.path() / "clcl");
  EXPECT_EQ(answer({}), 0.125);
}

TEST_F(ModelFiles, AVariableNamesAnother) {
  const std::filesystem::path path = folder.path() / "from windows.json";
  exec::write_file(path, "\xEF\xBB\xBF" + std::string(cpu_loving_model) + "\r\n");
  setenv("CLCL_MODEL", path.c_str(), 1);
  EXPECT_EQ(answer(exec::read_settings()), 0.125);
  unsetenv("CLCL_MODEL");
}

TEST_F(ModelFiles, TheDefaultStandsIn) {
  CaptureStderr();
  const double usual = answer({});
  EXPECT_EQ(GetCapturedStderr(), "");

  exec::write_file(folder.path() / "cut.json", cpu_loving_model.substr(0, 70));
  for (const auto &[name, cause] :
       {std::pair("cut.json", "parse error"), std::pair("absent.json", "No such file")}) {
    CaptureStderr();
    EXPECT_EQ(answer({.model = folder.path() / name}), usual);
    EXPECT_THAT(GetCapturedStderr(), AllOf(HasSubstr(name), HasSubstr(cause)));
  }
}

TEST(Workloads, HeldOutProgramsAreNeverTrainedOn) {
  std::set<std::string> programs;
  for (const Workload &workload : training_set()) programs.insert(workload.program);
  EXPECT_EQ(programs.size(), 20U);
  for (const Workload &workload : held_out_set())
    EXPECT_FALSE(programs.contains(workload.program)) << workload.program;
}

// Oclgrind reports a stray access or a race on standard error.
TEST(Workloads, AreValidOpenCl) {
  setenv("OCLGRIND_DATA_RACES", "1", 1);
  Workbench bench(exec::read_settings());
  const exec::Device &oclgrind = bench.engine().device(1);
  ASSERT_THAT(oclgrind.info().name, HasSubstr("Oclgrind"));
  for (const auto set : {training_set(), held_out_set()}) {
    bench.build_together(set);
    for (const Workload &workload : set) {
      constexpr std::size_t n = 16;
      bench.fill(workload, n);
      const exec::Launch launch = bench.wrapping(workload, n);
      const exec::Argument &output = launch.arguments[workload.arrays.size() - 1];
      const auto *values = reinterpret_cast<const float *>(exec::host_address(*output.storage));
      const std::vector before(values, values + workload.arrays.back().elements.at(n));
      CaptureStderr();
      Workbench::start(launch, oclgrind);
      exec::run(exec::Loan(output.storage, output.range, exec::Loan::Kind::Read));
      EXPECT_EQ(GetCapturedStderr(), "") << workload.kernel;
      EXPECT_FALSE(std::equal(before.begin(), before.end(), values)) << workload.kernel;
      EXPECT_TRUE(std::isfinite(std::reduce(values, values + before.size()))) << workload.kernel;
    }
  }
}

} // namespace
} // namespace clcl::train
