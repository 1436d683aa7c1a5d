#include "footprints.hpp"

#include "fuzz.hpp"
#include "metadata/footprint.hpp"
#include "metadata/validate.hpp"

#include <algorithm>

namespace clcl::test {
namespace {

using metadata::Expr;
using metadata::ExprId;
using metadata::Index3;
using metadata::Op;

/// A kernel with one buffer, whose accesses are all stores in at most one loop, and a launch of it.
class Decoded {
public:
  explicit Decoded(std::string_view bytes) : rest_(bytes) {
    buffer_size = pick<std::uint64_t>({4096, 100, 1ULL << 40});
    grid.dimensions = 2;
    for (int d = 0; d < 2; d++) {
      grid.local[d] = 1 + below(d == 0 ? 5 : 2);
      grid.offset[d] = pick<std::uint64_t>({0, 0, 5, 250, 0x7ffffffd, 0xfffffffd});
      box.first[d] = pick<std::uint64_t>({0, 1, 3, 63, 0x3fffffff});
      box.count[d] = 1 + below(3);
      grid.groups[d] = box.first[d] + box.count[d] + below(2);
    }
    kernel.parameters = {{"p", "char*", metadata::ParameterKind::GlobalBuffer}};
    for (const Op op : {Op::Counter, Op::GlobalId}) add({op});
    for (int i = 2 + below(24); i > 0; i--) add_any();

    const bool loops = below(2) == 0;
    kernel.loops.push_back({{}, 1, {loops ? condition() : add({Op::Constant, 1})}, true});
    for (int i = 1 + below(3); i > 0; i--) {
      metadata::Access access{.kind = metadata::AccessKind::Write, .certain = true};
      access.offset = operand(64);
      access.size = pick({1, 1, 2, 4, 12});
      if (loops) access.guards = kernel.loops[0].conditions;
      for (int guards = below(4); guards > 0; guards--) access.guards.push_back(condition());
      kernel.accesses.push_back(access);
    }
  }

  bool complete() const { return !rest_.empty(); }

  metadata::Kernel kernel{.rewritten = true};
  metadata::Grid grid;
  metadata::Box box;
  std::uint64_t buffer_size = 0;

private:
  int below(std::size_t count) {
    if (rest_.empty()) return 0;
    const auto byte = static_cast<unsigned char>(rest_[0]);
    rest_.remove_prefix(1);
    return int(byte % count);
  }
  template <class T> T pick(std::initializer_list<T> all) { return all.begin()[below(all.size())]; }

  ExprId add(const Expr &node) {
    kernel.expressions.push_back(node);
    return kernel.expressions.size() - 1;
  }

  /// A constant near zero or a power of two, or an earlier node at this width.
  ExprId operand(std::uint8_t bits) {
    const int kind = below(6);
    if (kind < 2) {
      const std::uint64_t base = kind == 0 ? 8 : 1ULL << below(64);
      return add({Op::Constant, bits, {}, metadata::zero_extend(base + below(32) - 16, bits)});
    }
    const ExprId id = kernel.expressions.size() - 1 - below(kernel.expressions.size());
    const std::uint8_t has = kernel.expressions[id].bits;
    if (has == bits) return id;
    return add({has > bits ? Op::Trunc : kind < 4 ? Op::ZExt : Op::SExt, bits, {id}});
  }

  Op between(Op first, Op last) { return Op(int(first) + below(int(last) - int(first) + 1)); }
  std::uint8_t width() { return pick({32, 32, 64, 64, 8, 16, 1}); }

  ExprId condition() {
    if (below(4) == 1) return operand(1);
    const std::uint8_t bits = width();
    return add({between(Op::Eq, Op::SLe), 1, {operand(bits), operand(bits)}});
  }

  void add_any() {
    const std::uint8_t bits = width();
    switch (below(8)) {
    case 0: add({between(Op::GlobalId, Op::GlobalOffset), 64, {}, std::uint64_t(below(2))}); break;
    case 1: add({Op::Unknown, bits}); break;
    case 2: condition(); break;
    case 3: add({Op::Select, bits, {condition(), operand(bits), operand(bits)}}); break;
    case 4: add({between(Op::Add, Op::Mul), bits, {operand(bits), operand(bits)}}); break;
    default: add({between(Op::Add, Op::AShr), bits, {operand(bits), operand(bits)}});
    }
  }

  std::string_view rest_;
};

/// The value of every node, for one work-item in one round.
std::vector<std::uint64_t> interpret(const Decoded &launch, const Index3 &id, std::uint64_t round) {
  const metadata::Grid &grid = launch.grid;
  std::vector<std::uint64_t> values;
  for (const Expr &node : launch.kernel.expressions) {
    const auto operand = [&](int i) { return values[node.operands[i]]; };
    const unsigned from = launch.kernel.expressions[node.operands[0]].bits;
    const std::uint64_t d = node.value, arbitrary = (id[0] + 3 * id[1] + values.size()) % 7 - 2;
    std::uint64_t value = 0;
    switch (node.op) {
    case Op::Constant: value = node.value; break;
    case Op::Unknown: value = arbitrary; break;
    case Op::Counter: value = round; break;
    case Op::GlobalId: value = id[d] + grid.offset[d]; break;
    case Op::GroupId: value = id[d] / grid.local[d]; break;
    case Op::LocalId: value = id[d] % grid.local[d]; break;
    case Op::LocalSize: value = grid.local[d]; break;
    case Op::NumGroups: value = grid.groups[d]; break;
    case Op::GlobalOffset: value = grid.offset[d]; break;
    case Op::ZExt:
    case Op::Trunc: value = operand(0); break;
    case Op::SExt: value = metadata::sign_extend(operand(0), from); break;
    case Op::Select: value = operand(operand(0) != 0 ? 1 : 2); break;
    default: value = fold(node.op, from, operand(0), operand(1)).value_or(arbitrary);
    }
    values.push_back(metadata::zero_extend(value, node.bits));
  }
  return values;
}

/// Adds the bytes that a work-item stores. False if its loop goes on for too long.
bool run_work_item(const Decoded &launch, const Index3 &id, metadata::Region &stored) {
  const auto clip = [&](__int128_t at) {
    return std::uint64_t(std::clamp<__int128_t>(at, 0, launch.buffer_size));
  };
  for (std::uint64_t round = 0; round < 12; round++) {
    const std::vector<std::uint64_t> values = interpret(launch, id, round);
    for (const metadata::Access &access : launch.kernel.accesses) {
      const __int128_t offset = std::int64_t(values[*access.offset]);
      if (std::ranges::all_of(access.guards, [&](ExprId guard) { return values[guard] != 0; }))
        stored |= metadata::Range{clip(offset), clip(offset + access.size)};
    }
    if (values[launch.kernel.loops[0].conditions[0]] == 0) return true;
  }
  return false;
}

} // namespace

bool accepts_footprints(std::string_view bytes) {
  const Decoded launch(bytes);
  demand(!find_defect(launch.kernel), "well-formed metadata is accepted");
  const metadata::Argument buffer{{}, launch.buffer_size};
  const metadata::Footprint found =
      evaluate(launch.kernel, launch.grid, {&buffer, 1}, launch.box)[0];

  const auto &[first, count] = launch.box;
  const Index3 &local = launch.grid.local;
  metadata::Region stored;
  bool finished = true;
  for (auto y = first[1] * local[1]; y < (first[1] + count[1]) * local[1]; y++)
    for (auto x = first[0] * local[0]; x < (first[0] + count[0]) * local[0]; x++)
      finished = run_work_item(launch, {x, y}, stored) && finished;
  demand(found.may_write.contains(stored), "what is written may be written");
  demand(!finished || stored.contains(found.must_write), "what must be written is written");
  return launch.complete();
}

} // namespace clcl::test
