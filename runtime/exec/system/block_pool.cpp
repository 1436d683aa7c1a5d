#include "exec/system/block_pool.hpp"

#include "plan/regions.hpp"

#include <algorithm>
#include <bit>

namespace clcl::exec {

BlockPool::Block BlockPool::take(std::uint64_t size,
                                 const std::function<Block(std::uint64_t)> &make) {
  // Four capacities for each power of two waste at most a quarter.
  const std::uint64_t capacity = plan::round_up(size, plan::ceil_div(std::bit_floor(size | 1), 4));
  Block block;
  {
    const Lock lock(state_->mutex);
    auto &released = state_->released;
    if (const auto found =
            std::ranges::find(released, capacity, [](auto &one) { return one.first; });
        found != released.end()) {
      block = std::move(found->second);
      state_->bytes -= capacity;
      released.erase(found);
    }
  }
  if (!block) block = make(capacity);
  if (!block) return nullptr;
  return {block.get(), [pool = std::weak_ptr(state_), capacity, block](std::byte *) mutable {
            if (const auto alive = pool.lock()) alive->keep(capacity, std::move(block));
          }};
}

void BlockPool::State::keep(std::uint64_t capacity, Block block) {
  if (capacity > budget) return;
  decltype(released) dropped;
  const Lock lock(mutex);
  released.emplace_front(capacity, std::move(block));
  for (bytes += capacity; bytes > budget; bytes -= dropped.front().first)
    dropped.splice(dropped.begin(), released, std::prev(released.end()));
}

} // namespace clcl::exec
