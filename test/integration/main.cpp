// test-integration [GOOGLETEST_FLAG...] [CASE_FOLDER]
// Runs on whatever devices are present, of which there must be two or more.
#include "fixture.hpp"

#include <iostream>

namespace {

class SeveralDevices : public testing::Environment {
  void SetUp() override {
    const std::vector<clcl::Device> devices = clcl::devices();
    for (const clcl::Device &device : devices)
      std::cout << "Device: " << device.name << " (" << device.platform << ")\n";
    ASSERT_GE(devices.size(), 2U) << "With PoCL, set POCL_DEVICES=\"basic basic\".";
  }
};

} // namespace

int main(int argc, char **argv) try {
  testing::InitGoogleMock(&argc, argv);
  // Drivers and clcl start threads, so a child process has to start afresh.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto folder = clcl::test::program_folder();
  clcl::test::register_cases(argc > 1 ? argv[1] : folder / "../lib/test-cases");
  testing::AddGlobalTestEnvironment(new SeveralDevices);
  return RUN_ALL_TESTS();
} catch (const std::exception &error) {
  std::cerr << "test-integration: " << error.what() << '\n';
  return 1;
}
