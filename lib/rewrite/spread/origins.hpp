#pragma once

#include <cstddef>
#include <set>
#include <vector>

namespace clcl::rewrite::spread {

/// Follows which of the host's arrays each pointer of a loop may come from. A node stands for a
/// variable or an expression, and has the origins of all nodes that flow into it anywhere.
class Origins {
public:
  using Id = std::size_t;
  /// The indices of captures, and `null`.
  using Set = std::set<std::size_t>;
  /// The node of all that is no pointer, or points to a local variable.
  static constexpr Id none = 0;
  static constexpr std::size_t null = -1;

  Id add(Set own = {}) {
    nodes_.push_back({std::move(own), {}});
    return nodes_.size() - 1;
  }
  void flow(Id from, Id to) {
    if (to != none) nodes_[to].sources.insert(from);
  }

  Set of(Id node) const {
    Set found;
    std::set<Id> seen{node};
    for (std::vector<Id> pending{node}; !pending.empty();) {
      const Node &next = nodes_[pending.back()];
      pending.pop_back();
      found.insert(next.own.begin(), next.own.end());
      for (const Id source : next.sources)
        if (seen.insert(source).second) pending.push_back(source);
    }
    return found;
  }

private:
  struct Node {
    Set own;
    std::set<Id> sources;
  };
  std::vector<Node> nodes_{1};
};

} // namespace clcl::rewrite::spread
