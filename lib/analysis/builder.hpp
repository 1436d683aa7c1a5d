#pragma once

#include "analysis/effort.hpp"
#include "metadata/expression.hpp"

#include <unordered_map>
#include <vector>

namespace clcl::analysis {

using metadata::Expr;
using metadata::ExprId;
using metadata::Op;

/// Makes expressions. Equal ones get one id, and conditions come out as comparisons joined by `And`
/// and `Or`, which is the shape that the evaluator narrows by.
class Builder {
public:
  explicit Builder(Effort &effort) : effort_(effort) {}

  const std::vector<Expr> &nodes() const { return nodes_; }
  /// The nodes that `roots` are made of, themselves included.
  std::vector<ExprId> parts_of(std::span<const ExprId> roots) const;
  /// Returns a copy of the node, since making another one moves those that exist.
  Expr node(ExprId id) const { return nodes_[id]; }
  unsigned bits(ExprId id) const { return nodes_[id].bits; }
  std::optional<std::uint64_t> constant_of(ExprId id) const;

  ExprId constant(std::uint64_t value, unsigned bits);
  ExprId leaf(Op op, unsigned bits, std::uint64_t value = 0, std::uint32_t offset = 0);
  /// A new unknown value, which is equal to no other node.
  ExprId unknown(unsigned bits) { return leaf(Op::Unknown, bits, nodes_.size()); }
  /// A load that equals no other node, since the launch may write the buffer under another name.
  ExprId load(unsigned parameter, ExprId offset, unsigned bits) {
    return intern({Op::Load,
                   static_cast<std::uint8_t>(bits),
                   {offset},
                   parameter,
                   static_cast<std::uint32_t>(nodes_.size())});
  }
  ExprId resize(ExprId id, unsigned bits, bool is_signed);
  /// A conversion to a float, or from one to an integer that differs from every other node.
  ExprId convert(Op op, ExprId id, unsigned bits = 32) {
    return intern({op, static_cast<std::uint8_t>(bits), {id}, op == Op::FToS ? nodes_.size() : 0});
  }
  /// Any operation with two operands, comparisons included.
  ExprId binary(Op op, ExprId a, ExprId b);
  ExprId scaled(ExprId id, std::uint64_t factor) {
    return binary(Op::Mul, id, constant(factor, bits(id)));
  }
  ExprId select(ExprId condition, ExprId yes, ExprId no);
  ExprId negation(ExprId condition);

  /// Appends the conditions whose conjunction is `condition`, unless they are there or trivial.
  void add_conjuncts(ExprId condition, std::vector<ExprId> &conditions) const;

private:
  struct Hash {
    std::size_t operator()(const Expr &expr) const;
  };

  ExprId intern(const Expr &expr);
  ExprId plain(Op op, ExprId a, ExprId b);
  std::optional<ExprId> simplify_arithmetic(Op op, ExprId a, ExprId b);
  std::optional<ExprId> simplify_comparison(Op op, ExprId a, ExprId b);
  ExprId lowest_bit(ExprId id);
  bool are_opposite(ExprId a, ExprId b) const;

  Effort &effort_;
  std::vector<Expr> nodes_;
  std::unordered_map<Expr, ExprId, Hash> ids_;
  std::unordered_map<ExprId, ExprId> negations_;
  /// Rewrites nest no deeper than a few levels, so that their cost stays bounded.
  unsigned depth_ = 0;
};

} // namespace clcl::analysis
