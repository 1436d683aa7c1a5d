#include "plan/directory.hpp"

#include <gtest/gtest.h>

namespace clcl::plan {
namespace {

TEST(Directory, BytesThatWereNeverWrittenNeedNoTransfer) {
  Directory directory(100, 2);
  directory.written(MemoryId::Host, Range{0, 40});
  EXPECT_EQ(directory.valid(memory_of(1)), Region(Range{40, 100}));
  EXPECT_EQ(directory.undefined(), Region(Range{40, 100}));
}

TEST(Directory, AWriteOutdatesOnlyItsOwnBytes) {
  Directory directory(100, 2);
  directory.written(memory_of(0), Range{0, 100});
  directory.copied(memory_of(1), Range{0, 100});
  directory.written(memory_of(1), Range{50, 100});
  EXPECT_EQ(directory.valid(memory_of(0)), Region(Range{0, 50}));
  EXPECT_TRUE(directory.owns(memory_of(1), {50, 100}));
  EXPECT_FALSE(directory.owns(memory_of(1), {49, 100}));
  EXPECT_EQ(directory.holder(Range{0, 100}, MemoryId::Host), memory_of(1));
}

TEST(Directory, SourcesAreDisjointAndLeaveOutLostBytes) {
  Directory directory(100, 2);
  directory.written(memory_of(0), Range{0, 60});
  directory.written(memory_of(1), Range{60, 100});
  directory.copied(MemoryId::Host, Range{0, 10});
  directory.discard(memory_of(1), Range{90, 100});
  const auto sources = directory.sources(Range{0, 100});
  ASSERT_EQ(sources.size(), 3);
  EXPECT_EQ(sources[0].region, Region(Range{0, 10}));
  EXPECT_EQ(sources[1].region, Region(Range{10, 60}));
  EXPECT_EQ(sources[2].region, Region(Range{60, 90}));
}

TEST(Directory, ColumnsOfEightDevicesStayStrided) {
  constexpr std::uint64_t rows = 100'000'000;
  Directory directory(800 * rows, 8);
  for (std::size_t device = 0; device < 8; ++device)
    directory.written(memory_of(device), Region(Stripes{100 * device, 100, 800, rows}));
  EXPECT_TRUE(directory.undefined().empty());
  for (std::size_t device = 0; device < 8; ++device) {
    EXPECT_EQ(directory.valid(memory_of(device)).size(), 100 * rows);
    EXPECT_LE(directory.valid(memory_of(device)).complexity(), 3);
  }
}

} // namespace
} // namespace clcl::plan
