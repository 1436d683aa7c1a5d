// clcl run --schedule static -- test-compound [GOOGLETEST_FLAG...]
// Needs two or more devices. The `Sequences` tests hold under every schedule, and SEQUENCE_SEEDS
// sets how many sequences they play.
#include "fixture.hpp"

#include <iostream>

int main(int argc, char **argv) try {
  if (argc == 3 && argv[1] == std::string("--client")) return clcl::test::run_client(argv[2]);
  testing::InitGoogleMock(&argc, argv);
  if (clcl::test::real_devices().size() < 2)
    throw std::runtime_error("run it under `clcl run`, on two or more devices");
  clcl::test::register_cases(clcl::test::program_folder() / "../lib/test-cases");
  return RUN_ALL_TESTS();
} catch (const std::exception &error) {
  std::cerr << "test-compound: " << error.what() << '\n';
  return 1;
}
