#pragma once

#include "exec/system/mutex.hpp"

#include <functional>
#include <list>
#include <memory>

namespace clcl::exec {

/// Keeps released blocks of host memory for reuse, up to a budget. New pages cost more than filling
/// them does, and pinning costs more still. Thread-safe.
class BlockPool {
public:
  using Block = std::shared_ptr<std::byte>;
  explicit BlockPool(std::uint64_t budget) : state_(std::make_shared<State>(budget)) {}

  /// A block of at least `size` bytes with any contents: a released one, or else `make(capacity)`.
  /// It may outlive the pool.
  Block take(std::uint64_t size, const std::function<Block(std::uint64_t)> &make);

private:
  struct State {
    explicit State(std::uint64_t most) : budget(most) {}
    void keep(std::uint64_t capacity, Block block);

    const std::uint64_t budget;
    Mutex mutex;
    std::list<std::pair<std::uint64_t, Block>>
        released GUARDED_BY(mutex); ///< With capacities, the latest first.
    std::uint64_t bytes GUARDED_BY(mutex) = 0;
  };
  std::shared_ptr<State> state_;
};

} // namespace clcl::exec
