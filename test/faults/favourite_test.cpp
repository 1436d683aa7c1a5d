// Which of several equal GPUs an engine starts on.
#include "exec/drivers/favourite.hpp"
#include "exec/drivers/selection.hpp"
#include "exec/engine.hpp"
#include "support/scratch.hpp"

#include <gtest/gtest.h>

namespace clcl::test {
namespace {

TEST(Favourite, LaterEnginesStartOnTheGpuThatALoopHasMovedTo) {
  const ScratchFolder folder;
  const ScopedVariable cache("CLCL_CACHE_DIR", folder.path());
  const exec::Settings settings = exec::read_settings();
  const std::vector<cl_device_id> gpus = exec::select_devices("gpu");
  const auto start = [&] { return std::make_shared<exec::Engine>(gpus, settings); };
  // With a favourite, no link is measured, so both count as fast.
  exec::SiblingGpus(gpus.at(0)).favour(settings, gpus[0]);
  EXPECT_EQ(start()->primary().index(), 0);
  start()->favour(1);
  EXPECT_EQ(start()->primary().index(), 1);
  EXPECT_EQ(exec::favourite_or(gpus[0]), gpus.at(1));
}

} // namespace
} // namespace clcl::test
