#include "analysis/builtins.hpp"
#include "analysis/hazards.hpp"
#include "analysis/origins.hpp"
#include "analysis/translator.hpp"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/PatternMatch.h>

namespace clcl::analysis {
namespace {

/// The instructions that one search for an induction may look at.
constexpr unsigned induction_fuel = 200;
/// Each different step of a variable is one more term in every index that uses it.
constexpr std::size_t most_steps = 2;

/// The value after `count` rounds of a loop that shifts it, or scales it by a power of two.
std::optional<ExprId> geometric(const llvm::PHINode &phi, const llvm::Value *next, ExprId start,
                                ExprId count, Builder &builder) {
  const auto *update = llvm::dyn_cast<llvm::BinaryOperator>(next);
  if (update == nullptr) return std::nullopt;
  const bool swapped = update->isCommutative() && update->getOperand(1) == &phi;
  const auto *constant = llvm::dyn_cast<llvm::ConstantInt>(update->getOperand(swapped ? 0 : 1));
  if (update->getOperand(swapped ? 1 : 0) != &phi || constant == nullptr ||
      constant->isNegative() || (!update->isShift() && !constant->getValue().isPowerOf2()))
    return std::nullopt;
  const ExprId amount = builder.scaled(count, update->isShift() ? constant->getZExtValue()
                                                                : constant->getValue().logBase2());
  switch (update->getOpcode()) {
  case llvm::Instruction::Shl:
  case llvm::Instruction::Mul: return builder.binary(Op::Shl, start, amount);
  case llvm::Instruction::LShr:
  case llvm::Instruction::UDiv: return builder.binary(Op::LShr, start, amount);
  case llvm::Instruction::AShr: return builder.binary(Op::AShr, start, amount);
  case llvm::Instruction::SDiv: {
    const ExprId zero = builder.constant(0, builder.bits(start));
    const ExprId size = builder.binary(Op::LShr, builder.binary(Op::Sub, zero, start), amount);
    const ExprId below = builder.binary(Op::Sub, zero, size);
    const ExprId above = builder.binary(Op::LShr, start, amount);
    return builder.select(builder.binary(Op::SLt, start, zero), below, above);
  }
  default: return std::nullopt;
  }
}

} // namespace

/// Looks at the IR alone, since translating a value may lead back to the phi that is in question.
bool Translator::is_invariant(const llvm::Value *source, const llvm::Loop &loop, unsigned &fuel) {
  const auto *instruction = llvm::dyn_cast<llvm::Instruction>(source);
  if (instruction == nullptr || !loop.contains(instruction))
    return !llvm::isa<llvm::UndefValue>(source);
  if (fuel == 0) return false;
  --fuel;
  if (const auto *load = llvm::dyn_cast<llvm::LoadInst>(instruction)) {
    const std::optional<unsigned> table = table_of(*load);
    if (!table) return is_small_integer(load) && argument_field(*load, 0);
    if (!is_invariant(load->getPointerOperand(), loop, fuel)) return false;
    steady_.insert(*table);
    return true;
  }
  if (const auto *call = llvm::dyn_cast<llvm::CallBase>(instruction)) {
    const std::optional<Builtin> builtin = builtin_called(*call);
    if (!builtin || !call->doesNotAccessMemory() || builtin->name.starts_with("sub_group"))
      return false;
  } else if (!llvm::isa<llvm::BinaryOperator, llvm::CastInst, llvm::ICmpInst, llvm::SelectInst,
                        llvm::ExtractElementInst, llvm::GetElementPtrInst>(instruction)) {
    return false;
  }
  return llvm::all_of(instruction->operand_values(), [&](const llvm::Value *operand) {
    return is_invariant(operand, loop, fuel);
  });
}

/// `next - phi`, if that is the same in every round.
std::optional<ExprId> Translator::step_from(const llvm::PHINode &phi, const llvm::Value *next,
                                            unsigned &fuel) {
  const unsigned bits = phi.getType()->isPointerTy() ? 64 : phi.getType()->getIntegerBitWidth();
  if (next == &phi) return builder_.constant(0, bits);
  const llvm::Loop &loop = *loop_info_.getLoopFor(phi.getParent());
  const auto *update = llvm::dyn_cast<llvm::Instruction>(next);
  if (update == nullptr || loop_info_.getLoopFor(update->getParent()) != &loop || fuel == 0)
    return std::nullopt;
  --fuel;
  const auto invariant = [&](const llvm::Value *part) { return is_invariant(part, loop, fuel); };

  if (const auto *merge = llvm::dyn_cast<llvm::PHINode>(update)) {
    if (merge->getParent() == phi.getParent()) return std::nullopt;
    const std::optional<ExprId> step = step_from(phi, merge->getIncomingValue(0), fuel);
    for (const llvm::Value *incoming : llvm::drop_begin(merge->incoming_values()))
      if (!step || step_from(phi, incoming, fuel) != step) return std::nullopt;
    return step;
  }
  if (llvm::isa<llvm::GetElementPtrInst>(update)) {
    const std::optional<ExprId> step = step_from(phi, update->getOperand(0), fuel);
    if (!step || !llvm::all_of(llvm::drop_begin(update->operand_values()), invariant))
      return std::nullopt;
    return builder_.binary(Op::Add, *step, displacement(*update));
  }
  // The sum may be taken in a wider type, as long as no bit of the phi is lost on the way.
  if (!update->getType()->isIntegerTy() || update->getType()->getIntegerBitWidth() < bits ||
      update->getType()->getIntegerBitWidth() > 64)
    return std::nullopt;
  if (llvm::isa<llvm::TruncInst, llvm::ZExtInst, llvm::SExtInst>(update))
    return step_from(phi, update->getOperand(0), fuel);
  if (const auto *call = llvm::dyn_cast<llvm::CallBase>(update)) {
    if (builtin_name(call) != "mad24" || !invariant(call->getArgOperand(0)) ||
        !invariant(call->getArgOperand(1)))
      return std::nullopt;
    const std::optional<ExprId> step = step_from(phi, call->getArgOperand(2), fuel);
    if (!step) return std::nullopt;
    const ExprId left = value(call->getArgOperand(0));
    const ExprId product =
        builder_.binary(builtin_called(*call)->is_signed ? Op::SMul24 : Op::UMul24, left,
                        value(call->getArgOperand(1)));
    return builder_.binary(Op::Add, *step, builder_.resize(product, bits, true));
  }
  const bool adds = update->getOpcode() == llvm::Instruction::Add;
  if (!adds && update->getOpcode() != llvm::Instruction::Sub) return std::nullopt;
  for (unsigned i = 0; i < (adds ? 2 : 1); ++i) {
    const llvm::Value *other = update->getOperand(1 - i);
    if (!invariant(other)) continue;
    if (const std::optional<ExprId> step = step_from(phi, update->getOperand(i), fuel))
      return builder_.binary(adds ? Op::Add : Op::Sub, *step,
                             builder_.resize(value(other), bits, true));
  }
  return std::nullopt;
}

/// Adds every value that `next - phi` may have. False if there are many, or one is not invariant.
bool Translator::add_steps(const llvm::PHINode &phi, const llvm::Value *next, Steps &steps,
                           unsigned &fuel) {
  if (const std::optional<ExprId> step = step_from(phi, next, fuel)) {
    if (!llvm::is_contained(steps, *step)) steps.push_back(*step);
    return steps.size() <= most_steps;
  }
  const auto *choice = llvm::dyn_cast<llvm::Instruction>(next);
  if (!llvm::isa_and_nonnull<llvm::PHINode, llvm::SelectInst>(choice) || fuel == 0 ||
      loop_info_.getLoopFor(choice->getParent()) != loop_info_.getLoopFor(phi.getParent()))
    return false;
  --fuel;
  const bool selects = llvm::isa<llvm::SelectInst>(choice);
  if (!selects && choice->getParent() == phi.getParent()) return false;
  return llvm::all_of(llvm::drop_begin(choice->operand_values(), selects ? 1 : 0),
                      [&](const llvm::Value *arm) { return add_steps(phi, arm, steps, fuel); });
}

ExprId Translator::unknown_in_round(const llvm::PHINode &phi, unsigned bits) {
  const ExprId id = builder_.unknown(bits);
  homes_[id] = phi.getParent();
  return id;
}

/// The value after `count` rounds of `i = (i + step) & mask`, or of `i += x & constant`, which
/// includes adding a condition.
std::optional<ExprId> Translator::masked_induction(const llvm::PHINode &phi,
                                                   const llvm::Value *next, ExprId start,
                                                   ExprId count) {
  using namespace llvm::PatternMatch;
  const unsigned bits = builder_.bits(start);
  const auto make = [&](Op op, ExprId a, ExprId b) { return builder_.binary(op, a, b); };
  const llvm::Value *step = nullptr;
  if (const llvm::Value *flag = nullptr; match(next, m_c_Add(m_Specific(&phi), m_Value(step)))) {
    const llvm::APInt *mask = nullptr;
    if (!match(step, m_c_And(m_Value(), m_APInt(mask))) &&
        !(match(step, m_ZExt(m_Value(flag))) && flag->getType()->isIntegerTy(1)))
      return std::nullopt;
    if (mask != nullptr && !mask->isIntN(16)) return std::nullopt;
    const ExprId most = builder_.scaled(count, mask != nullptr ? mask->getZExtValue() : 1);
    return make(Op::Add, start,
                builder_.resize(make(Op::UMin, unknown_in_round(phi, 64), most), bits, false));
  }
  const auto *update = llvm::dyn_cast<llvm::BinaryOperator>(next);
  for (unsigned i = 0; update != nullptr && update->getOpcode() == llvm::Instruction::And && i < 2;
       ++i) {
    unsigned fuel = induction_fuel;
    if (!is_invariant(update->getOperand(i), *loop_info_.getLoopFor(phi.getParent()), fuel))
      continue;
    const ExprId mask = value(update->getOperand(i));
    ExprId unmasked = unknown_in_round(phi, bits);
    // A mask of low bits takes a remainder, which may as well be taken once at the end.
    if (const std::optional<ExprId> each = step_from(phi, update->getOperand(1 - i), fuel))
      unmasked = builder_.select(
          make(Op::Eq, make(Op::And, mask, make(Op::Add, mask, builder_.constant(1, bits))),
               builder_.constant(0, bits)),
          make(Op::Add, start, make(Op::Mul, builder_.resize(count, bits, false), *each)),
          unmasked);
    return builder_.select(make(Op::Eq, count, builder_.constant(0, 64)), start,
                           make(Op::And, unmasked, mask));
  }
  return std::nullopt;
}

std::optional<ExprId> Translator::induction(const llvm::PHINode &phi, unsigned lane) {
  if (!phi.getType()->isIntOrPtrTy()) return std::nullopt;
  const llvm::Loop &loop = *loop_info_.getLoopFor(phi.getParent());
  const llvm::Value *initial = nullptr;
  llvm::SmallVector<const llvm::Value *, 2> updates;
  for (const llvm::Use &incoming : phi.incoming_values()) {
    if (loop.contains(phi.getIncomingBlock(incoming)))
      updates.push_back(incoming);
    else if (std::exchange(initial, incoming) != nullptr)
      return std::nullopt;
  }
  const auto counter = [&] { return builder_.leaf(Op::Counter, 64, loop_indices_.lookup(&loop)); };
  unsigned fuel = induction_fuel;
  Steps steps;
  const bool regular =
      llvm::all_of(updates, [&](auto *next) { return add_steps(phi, next, steps, fuel); });
  effort_.spend(induction_fuel - fuel);
  if (!regular) {
    if (lane == base_lane || !llvm::all_equal(updates)) return std::nullopt;
    const ExprId count = counter();
    if (const auto masked = masked_induction(phi, updates[0], value(initial), count)) return masked;
    return geometric(phi, updates[0], value(initial), count, builder_);
  }
  if (lane == base_lane) return base(initial);

  // Where the rounds differ, each step was taken in some of them.
  const ExprId count = counter();
  ExprId result = value(initial);
  for (const ExprId step : steps) {
    ExprId times = count;
    if (steps.size() > 1) times = builder_.binary(Op::UMin, unknown_in_round(phi, 64), count);
    times = builder_.resize(times, builder_.bits(step), false);
    result = builder_.binary(Op::Add, result, builder_.binary(Op::Mul, times, step));
  }
  return result;
}

bool Translator::changes_by_counter_alone(ExprId condition, const llvm::Loop &loop) {
  std::set<ExprId> counted; // The parts that change with the loop's counter.
  std::set<std::uint32_t> tables;
  for (const ExprId id : builder_.parts_of({&condition, 1})) {
    const Expr expr = builder_.node(id);
    if (llvm::any_of(expr.used_operands(), [&](ExprId part) { return counted.contains(part); }))
      counted.insert(id);
    if (expr.op == Op::Counter && loop.contains(loop_order_[expr.value])) {
      if (loop_order_[expr.value] != &loop) return false;
      counted.insert(id);
    }
    const llvm::BasicBlock *home = homes_.lookup(id);
    if (!is_data(expr.op) || (home != nullptr && !loop.contains(home))) continue;
    if (expr.op == Op::Unknown || counted.contains(id)) return false;
    tables.insert(expr.value);
  }
  steady_.merge(tables);
  return true;
}

void Translator::describe(const llvm::Loop &loop) {
  const llvm::BasicBlock *header = loop.getHeader();
  bool exact = true;
  std::vector<Path> paths;
  for (const llvm::BasicBlock *from : llvm::predecessors(header))
    if (loop.contains(from))
      paths.push_back({way(header, from, header, exact), builder_.constant(1, 1)});
  metadata::Loop &result = loops_[loop_indices_.lookup(&loop)];
  builder_.add_conjuncts(decide(std::move(paths), 0, builder_.constant(0, 1)), result.conditions);
  const auto dropped = std::erase_if(result.conditions, [&](ExprId condition) {
    return !changes_by_counter_alone(condition, loop);
  });
  result.exact = exact && dropped == 0;
}

std::vector<SourceLoop> Translator::source_loops() const {
  std::vector<SourceLoop> all;
  for (const llvm::Loop *loop : loop_order_) {
    const Place place = place_of(*loop->getHeader()->getTerminator());
    SourceLoop &named = all.emplace_back(SourceLoop{place.file + ':' + std::to_string(place.line)});
    for (const llvm::PHINode &phi : loop->getHeader()->phis()) {
      const auto known = values_.find({&phi, 0});
      // A part of a struct or an array bears the name of the whole.
      if (known != values_.end() && phi.getType()->isIntegerTy() &&
          !phi.getName().split('.').first.empty() && !phi.getName().contains(".sroa"))
        named.variables.push_back({phi.getName().split('.').first.str(), known->second});
    }
  }
  return all;
}

} // namespace clcl::analysis
