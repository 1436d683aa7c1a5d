#include "analysis/translator.hpp"

#include "analysis/origins.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>

namespace clcl::analysis {
namespace {

/// Longer chains of arithmetic are hashes rather than indices.
constexpr unsigned max_translation_depth = 120;

std::optional<Op> operation_of(unsigned opcode) {
  switch (opcode) {
  case llvm::Instruction::Add: return Op::Add;
  case llvm::Instruction::Sub: return Op::Sub;
  case llvm::Instruction::Mul: return Op::Mul;
  case llvm::Instruction::UDiv: return Op::UDiv;
  case llvm::Instruction::SDiv: return Op::SDiv;
  case llvm::Instruction::URem: return Op::URem;
  case llvm::Instruction::SRem: return Op::SRem;
  case llvm::Instruction::And: return Op::And;
  case llvm::Instruction::Or: return Op::Or;
  case llvm::Instruction::Xor: return Op::Xor;
  case llvm::Instruction::Shl: return Op::Shl;
  case llvm::Instruction::LShr: return Op::LShr;
  case llvm::Instruction::AShr: return Op::AShr;
  default: return std::nullopt;
  }
}

bool is_only_read(const llvm::Value &pointer) {
  return llvm::all_of(pointer.uses(), [](const llvm::Use &use) {
    const llvm::User *user = use.getUser();
    if (llvm::isa<llvm::GetElementPtrInst, llvm::AddrSpaceCastInst>(user))
      return is_only_read(*user);
    if (llvm::isa<llvm::MemTransferInst>(user)) return use.getOperandNo() == 1;
    const auto *call = llvm::dyn_cast<llvm::CallBase>(user);
    if (call != nullptr && call->isArgOperand(&use))
      return call->isByValArgument(call->getArgOperandNo(&use));
    return llvm::isa<llvm::LoadInst>(user);
  });
}

} // namespace

Translator::Translator(llvm::Function &kernel, std::vector<bool> tables, Builder &builder,
                       Effort &effort)
    : kernel_(kernel), tables_(std::move(tables)), builder_(builder), effort_(effort),
      dominators_(kernel), loop_info_(dominators_), loop_order_(loop_info_.getLoopsInPreorder()) {
  for (const llvm::Loop *loop : loop_order_) {
    loop_indices_[loop] = loops_.size();
    loops_.emplace_back();
    effort.spend(loop->getNumBlocks() * Effort::block);
    if (!effort.exhausted() && loop->hasNoExitBlocks()) endless_.insert(loop);
    if (loop->getParentLoop() != nullptr)
      loops_.back().parent = loop_indices_[loop->getParentLoop()];
  }
  llvm::ReversePostOrderTraversal<const llvm::Function *> order(&kernel);
  reducible_ = !llvm::containsIrreducibleCFG<const llvm::BasicBlock *>(order, loop_info_);
  for (const llvm::BasicBlock *block : order) ranks_.try_emplace(block, ranks_.size());
  for (const llvm::BasicBlock *block : order) {
    Guards found = reducible_ && !effort.exhausted() ? find_guards(block) : Guards{{}, false};
    guards_[block] = std::move(found);
  }
  for (const llvm::Loop *loop : loop_order_)
    if (reducible_ && !effort.exhausted()) describe(*loop);
}

std::optional<std::uint32_t> Translator::loop_around(const llvm::BasicBlock *block) const {
  const llvm::Loop *loop = loop_info_.getLoopFor(block);
  if (loop == nullptr) return std::nullopt;
  return loop_indices_.lookup(loop);
}

ExprId Translator::unknown(const llvm::Value *source, unsigned lane) {
  const llvm::Type *type = source->getType();
  const unsigned pointer_bits = lane == base_lane ? 32 : 64;
  const ExprId id =
      builder_.unknown(type->isPointerTy() ? pointer_bits : type->getScalarSizeInBits());
  if (const auto *instruction = llvm::dyn_cast<llvm::Instruction>(source))
    homes_[id] = instruction->getParent();
  return id;
}

ExprId Translator::value(const llvm::Value *source, unsigned lane) {
  if (!source->getType()->isVectorTy() && lane != base_lane) lane = 0;
  // Each use of an undefined value may see another one.
  if (llvm::isa<llvm::UndefValue>(source)) return unknown(source, lane);
  if (const auto known = values_.find({source, lane}); known != values_.end()) return known->second;
  std::optional<ExprId> result;
  if (++depth_ <= max_translation_depth && !effort_.exhausted()) result = translate(source, lane);
  --depth_;
  const ExprId id = result ? *result : unknown(source, lane);
  return values_.try_emplace({source, lane}, id).first->second;
}

std::optional<ExprId> Translator::translate(const llvm::Value *source, unsigned lane) {
  if (const auto *phi = llvm::dyn_cast<llvm::PHINode>(source)) {
    if (!reducible_) return std::nullopt;
    return loop_info_.isLoopHeader(phi->getParent()) ? induction(*phi, lane)
                                                     : merged_value(*phi, lane);
  }
  if (const auto *choice = llvm::dyn_cast<llvm::SelectInst>(source)) {
    const ExprId condition = value(choice->getCondition(), lane == base_lane ? 0 : lane);
    const ExprId yes = value(choice->getTrueValue(), lane);
    return builder_.select(condition, yes, value(choice->getFalseValue(), lane));
  }
  if (source->getType()->isPointerTy()) return pointer_value(source, lane);
  const unsigned bits = source->getType()->getScalarSizeInBits();
  if (const auto *constant = llvm::dyn_cast<llvm::Constant>(source)) {
    if (constant->getType()->isVectorTy()) constant = constant->getAggregateElement(lane);
    if (const auto *real = llvm::dyn_cast_or_null<llvm::ConstantFP>(constant))
      return builder_.constant(real->getValue().bitcastToAPInt().getZExtValue(), bits);
    const auto *number = llvm::dyn_cast_or_null<llvm::ConstantInt>(constant);
    if (number == nullptr) return std::nullopt;
    return builder_.constant(number->getZExtValue(), bits);
  }
  if (const auto *parameter = llvm::dyn_cast<llvm::Argument>(source))
    return builder_.leaf(Op::Argument, bits, parameter->getArgNo(), lane * bits / 8);
  return instruction_value(llvm::cast<llvm::Instruction>(*source), lane);
}

/// How far a `getelementptr` moves its pointer.
ExprId Translator::displacement(const llvm::User &step) {
  const llvm::DataLayout &layout = kernel_.getParent()->getDataLayout();
  ExprId total = builder_.constant(0, 64);
  for (auto at = llvm::gep_type_begin(step); at != llvm::gep_type_end(step); ++at) {
    ExprId part = 0;
    if (llvm::StructType *record = at.getStructTypeOrNull()) {
      const auto field = llvm::cast<llvm::ConstantInt>(at.getOperand())->getZExtValue();
      part = builder_.constant(layout.getStructLayout(record)->getElementOffset(field), 64);
    } else if (is_small_integer(at.getOperand())) {
      part = builder_.scaled(builder_.resize(value(at.getOperand()), 64, true),
                             layout.getTypeAllocSize(at.getIndexedType()).getFixedValue());
    } else {
      part = builder_.unknown(64);
    }
    total = builder_.binary(Op::Add, total, part);
  }
  return total;
}

std::optional<ExprId> Translator::pointer_value(const llvm::Value *pointer, unsigned lane) {
  if (const llvm::Value *source = cast_from(pointer)) return value(source, lane);
  if (const auto *step = llvm::dyn_cast<llvm::GEPOperator>(pointer)) {
    const ExprId start = value(step->getPointerOperand(), lane);
    return lane == base_lane ? start : builder_.binary(Op::Add, start, displacement(*step));
  }
  if (const auto entries = table_entries(pointer);
      lane != base_lane && !entries.empty() &&
      llvm::all_of(entries, [](auto *entry) { return llvm::isa<llvm::Argument>(entry); }))
    return builder_.constant(0, 64);
  if (!llvm::isa<llvm::Argument, llvm::AllocaInst, llvm::GlobalValue, llvm::ConstantData>(pointer))
    return std::nullopt;
  if (lane != base_lane) return builder_.constant(0, 64);
  const auto *parameter = llvm::dyn_cast<llvm::Argument>(pointer);
  return builder_.constant(parameter != nullptr ? parameter->getArgNo() : ~0U, 32);
}

std::optional<ExprId> Translator::instruction_value(const llvm::Instruction &instruction,
                                                    unsigned lane) {
  if (const auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction))
    return call_value(*call, lane);
  if (const auto *load = llvm::dyn_cast<llvm::LoadInst>(&instruction))
    return loaded_value(*load, lane);
  if (const auto *compare = llvm::dyn_cast<llvm::ICmpInst>(&instruction))
    return comparison(*compare, lane);
  if (instruction.getOpcode() == llvm::Instruction::Sub && instruction.getType()->isIntegerTy(64)) {
    // Pointers into one buffer are as far apart as their offsets.
    const auto *left = llvm::dyn_cast<llvm::PtrToIntInst>(instruction.getOperand(0));
    const auto *right = llvm::dyn_cast<llvm::PtrToIntInst>(instruction.getOperand(1));
    if (left != nullptr && right != nullptr) {
      const std::optional<unsigned> buffer = origins_of(left->getOperand(0), &kernel_).sole();
      if (!buffer || origins_of(right->getOperand(0), &kernel_).sole() != buffer)
        return std::nullopt;
      const ExprId end = value(left->getOperand(0));
      return builder_.binary(Op::Sub, end, value(right->getOperand(0)));
    }
  }
  if (instruction.getNumOperands() == 0) return std::nullopt;
  if (is_float(&instruction) || is_float(instruction.getOperand(0)))
    return float_instruction(instruction, lane);
  if (!is_small_integer(instruction.getOperand(0))) return std::nullopt;
  if (const std::optional<Op> op = operation_of(instruction.getOpcode())) {
    const ExprId left = value(instruction.getOperand(0), lane);
    return builder_.binary(*op, left, value(instruction.getOperand(1), lane));
  }
  if (llvm::isa<llvm::TruncInst, llvm::ZExtInst, llvm::SExtInst, llvm::FreezeInst>(instruction))
    return builder_.resize(value(instruction.getOperand(0), lane),
                           instruction.getType()->getScalarSizeInBits(),
                           llvm::isa<llvm::SExtInst>(instruction));
  return lane_value(instruction, lane);
}

std::optional<ExprId> Translator::lane_value(const llvm::Instruction &instruction, unsigned lane) {
  const llvm::Value *vector = instruction.getOperand(0);
  const auto *type = llvm::dyn_cast<llvm::FixedVectorType>(vector->getType());
  if (type == nullptr) return std::nullopt;
  const unsigned lanes = type->getNumElements();
  if (const auto *shuffle = llvm::dyn_cast<llvm::ShuffleVectorInst>(&instruction)) {
    const int from = shuffle->getMaskValue(lane);
    if (from < 0) return std::nullopt;
    return value(shuffle->getOperand(from / lanes), from % lanes);
  }
  if (!llvm::isa<llvm::ExtractElementInst, llvm::InsertElementInst>(instruction))
    return std::nullopt;
  const auto *index =
      llvm::dyn_cast<llvm::ConstantInt>(instruction.getOperand(instruction.getNumOperands() - 1));
  if (index == nullptr || index->uge(lanes)) return std::nullopt;
  if (llvm::isa<llvm::ExtractElementInst>(instruction)) return value(vector, index->getZExtValue());
  return value(index->equalsInt(lane) ? instruction.getOperand(1) : vector, lane);
}

std::optional<ExprId> Translator::comparison(const llvm::ICmpInst &compare, unsigned lane) {
  const llvm::Value *left = compare.getOperand(0);
  const llvm::Value *right = compare.getOperand(1);
  bool is_signed = compare.isSigned();
  if (left->getType()->isPointerTy()) {
    if (llvm::isa<llvm::Constant>(left) && compare.isEquality()) std::swap(left, right);
    const std::optional<unsigned> buffer = origins_of(left, &kernel_).sole();
    if (!buffer) return std::nullopt;
    if (compare.isEquality() && llvm::isa<llvm::ConstantPointerNull>(right->stripPointerCasts()) &&
        llvm::isa<llvm::Argument>(left->stripPointerCasts())) {
      const ExprId present = builder_.leaf(Op::NonNull, 1, *buffer);
      return compare.getPredicate() == llvm::CmpInst::ICMP_NE ? present
                                                              : builder_.negation(present);
    }
    if (origins_of(right, &kernel_).sole() != buffer) return std::nullopt;
    is_signed = true;
  } else if (!is_small_integer(left)) {
    return std::nullopt;
  }
  ExprId a = value(left, lane);
  ExprId b = value(right, lane);
  const llvm::CmpInst::Predicate predicate = compare.getPredicate();
  if (compare.isEquality())
    return builder_.binary(predicate == llvm::CmpInst::ICMP_EQ ? Op::Eq : Op::Ne, a, b);
  if (llvm::ICmpInst::isGT(predicate) || llvm::ICmpInst::isGE(predicate)) std::swap(a, b);
  if (compare.isStrictPredicate()) return builder_.binary(is_signed ? Op::SLt : Op::ULt, a, b);
  return builder_.binary(is_signed ? Op::SLe : Op::ULe, a, b);
}

/// A load from a struct that the kernel takes by value and never changes.
std::optional<ExprId> Translator::argument_field(const llvm::LoadInst &load, unsigned lane) {
  const llvm::DataLayout &layout = kernel_.getParent()->getDataLayout();
  llvm::APInt offset(64, 0);
  const auto *parameter = llvm::dyn_cast<llvm::Argument>(
      load.getPointerOperand()->stripAndAccumulateConstantOffsets(layout, offset, true));
  if (parameter == nullptr || !parameter->hasByValAttr() || !offset.isIntN(24)) return std::nullopt;
  const auto [entry, is_new] = read_only_.try_emplace(parameter);
  if (is_new) entry->second = is_only_read(*parameter);
  if (!entry->second) return std::nullopt;
  const unsigned bits = load.getType()->getScalarSizeInBits();
  return builder_.leaf(Op::Argument, bits, parameter->getArgNo(),
                       offset.getZExtValue() + lane * bits / 8);
}

/// The parameter, if it loads integers from a buffer that the kernel only reads.
std::optional<unsigned> Translator::table_of(const llvm::LoadInst &load) const {
  const unsigned bits = load.getType()->getScalarSizeInBits();
  if (!load.isSimple() || !is_small_integer(&load) || bits < 8 || !llvm::isPowerOf2_32(bits))
    return std::nullopt;
  const std::optional<unsigned> parameter = origins_of(load.getPointerOperand(), &kernel_).sole();
  return parameter && tables_[*parameter] ? parameter : std::nullopt;
}

std::optional<ExprId> Translator::loaded_value(const llvm::LoadInst &load, unsigned lane) {
  const std::optional<unsigned> table = table_of(load);
  if (!table) return argument_field(load, lane);
  const unsigned bits = load.getType()->getScalarSizeInBits();
  const ExprId start = value(load.getPointerOperand());
  const ExprId id = builder_.load(
      *table, builder_.binary(Op::Add, start, builder_.constant(lane * bits / 8, 64)), bits);
  homes_[id] = load.getParent();
  return id;
}

} // namespace clcl::analysis
