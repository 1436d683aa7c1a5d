#include "exec/order/pending.hpp"

#include <gmock/gmock.h>
#include <random>
#include <set>

namespace clcl::exec {
namespace {

std::set<const Pending *> issued;

// A conflict may be left out only if it follows from others, through commands that are still live.
TEST(ClaimIndex, OrdersExactlyTheCommandsThatConflict) {
  struct Added {
    ClaimIndex::Command command = std::make_shared<Pending>();
    Claim claim;
    std::set<const Pending *> after; ///< Directly or not.
  };
  const auto conflict = [](const Claim &a, const Claim &b) {
    return a.space == b.space && overlap(a.range, b.range) && (a.writes || b.writes);
  };
  std::mt19937 random(1);
  ClaimIndex index([](const Pending &command) { return !issued.contains(&command); });
  std::deque<Added> all;
  for (std::size_t oldest = 0; all.size() < 2000;) {
    Added &own = all.emplace_back();
    const std::uint64_t begin = random() % 200;
    own.claim = {random() % 3, {begin, begin + 1 + random() % 40}, random() % 3 == 0};
    index.add(own.claim, own.command, [&](const ClaimIndex::Command &command) {
      const Added &earlier = *std::ranges::find(all, command, &Added::command);
      EXPECT_TRUE(conflict(own.claim, earlier.claim) && !issued.contains(command.get()));
      own.after.insert(command.get());
      std::ranges::copy_if(earlier.after, std::inserter(own.after, own.after.end()),
                           [](const Pending *one) { return !issued.contains(one); });
    });
    for (std::size_t i = oldest; i + 1 < all.size(); ++i)
      ASSERT_TRUE(!conflict(own.claim, all[i].claim) || own.after.contains(all[i].command.get()));
    while (all.size() - oldest > 20 + random() % 40) issued.insert(all[oldest++].command.get());
  }
}

} // namespace
} // namespace clcl::exec
