#include "analysis/effects.hpp"

#include "analysis/builtins.hpp"
#include "analysis/float_sums.hpp"
#include "analysis/origins.hpp"

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>

namespace clcl::analysis {
namespace {

using metadata::AccessKind;
using metadata::AtomicOp;
using Effects = llvm::SmallVector<Effect, 2>;

const llvm::DataLayout &layout_at(const llvm::Instruction &instruction) {
  return instruction.getModule()->getDataLayout();
}

/// The size of all scalars in the type, or 0 if they differ or it has a union.
std::uint8_t scalar_width(llvm::Type *type, const llvm::DataLayout &layout) {
  if (is_union(type)) return 0;
  if (type->subtypes().empty()) {
    const std::uint64_t size = type->isSized() ? layout.getTypeStoreSize(type).getFixedValue() : 0;
    return size <= 8 && llvm::isPowerOf2_64(size) ? size : 0;
  }
  const std::uint8_t first = scalar_width(type->getContainedType(0), layout);
  const auto agrees = [&](llvm::Type *member) { return scalar_width(member, layout) == first; };
  return llvm::all_of(type->subtypes().drop_front(), agrees) ? first : 0;
}

std::uint8_t aligned_width(llvm::Type *type, llvm::Align alignment,
                           const llvm::DataLayout &layout) {
  const std::uint8_t width = scalar_width(type, layout);
  return alignment.value() >= width ? width : 0;
}

Effect typed_effect(const llvm::Instruction &at, const llvm::Value *pointer, AccessKind kind,
                    llvm::Type *type, llvm::Align alignment) {
  const llvm::DataLayout &layout = layout_at(at);
  Effect effect{pointer, kind, layout.getTypeAllocSize(type).getFixedValue()};
  effect.whole = effect.size == layout.getTypeStoreSize(type).getFixedValue();
  if (kind != AccessKind::Read) effect.width = aligned_width(type, alignment, layout);
  return effect;
}

void add_anything(Effects &effects, const llvm::Value *pointer) {
  effects.push_back({pointer, AccessKind::Read});
  effects.push_back({pointer, AccessKind::Write});
}

Effects bulk_effects(const llvm::MemIntrinsic &bulk) {
  const auto *transfer = llvm::dyn_cast<llvm::MemTransferInst>(&bulk);
  Effect write{bulk.getRawDest(), AccessKind::Write, 1};
  write.is_volatile = bulk.isVolatile();
  if (const auto *length = llvm::dyn_cast<llvm::ConstantInt>(bulk.getLength())) {
    write.size = length->getZExtValue();
    if (*write.size >> 48 != 0) write.size.reset();
  } else {
    write.count = bulk.getLength();
    write.pitch = 1;
  }
  Effects effects;
  if (transfer != nullptr) {
    effects.push_back(write);
    effects[0].pointer = transfer->getRawSource();
    effects[0].kind = AccessKind::Read;
  }
  const llvm::DataLayout &layout = layout_at(bulk);
  for (const llvm::Value *side :
       {effects.empty() ? write.pointer : effects[0].pointer, write.pointer}) {
    llvm::Type *type = type_behind(side);
    if (type == nullptr || write.count != nullptr ||
        write.size != layout.getTypeAllocSize(type).getFixedValue())
      continue;
    write.width = aligned_width(type, bulk.getDestAlign().valueOrOne(), layout);
    write.stores_pointer |= transfer != nullptr && holds_pointer(type);
  }
  effects.push_back(write);
  return effects;
}

/// `vload`, `vstore`, and their `_half` and aligned forms.
Effect vector_effect(const llvm::CallBase &call, std::string_view name) {
  const bool stores = name.starts_with("vstore");
  llvm::Type *type = stores ? call.getArgOperand(0)->getType() : call.getType();
  const auto *vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  const unsigned lanes = vector != nullptr ? vector->getNumElements() : 1;
  const bool padded = lanes == 3 && name.find("a_half") != std::string_view::npos;
  const unsigned width =
      name.find("_half") != std::string_view::npos ? 2 : type->getScalarSizeInBits() / 8;
  Effect effect{call.getArgOperand(stores ? 2 : 1), stores ? AccessKind::Write : AccessKind::Read,
                width * (padded ? 4 : lanes)};
  effect.width = stores ? width : 0;
  effect.index = call.getArgOperand(stores ? 1 : 0);
  effect.pitch = *effect.size;
  effect.whole = !padded;
  return effect;
}

Effects group_copy_effects(const llvm::CallBase &call, const Builtin &builtin) {
  Effect write{call.getArgOperand(0), AccessKind::Write};
  write.pitch = builtin.scalar_size * (builtin.lanes == 3 ? 4 : builtin.lanes);
  write.size = write.pitch;
  write.width = builtin.scalar_size;
  write.count = call.getArgOperand(2);
  write.whole = builtin.lanes != 3;
  // The stride applies to the global side, and the local side is of no interest.
  if (builtin.name == "async_work_group_strided_copy") write.stride = call.getArgOperand(3);
  Effect read = write;
  read.pointer = call.getArgOperand(1);
  read.kind = AccessKind::Read;
  read.width = 0;
  return {read, write};
}

AtomicOp atomic_op(std::string_view verb, const Builtin &builtin) {
  if (!builtin.is_integer) return AtomicOp::Other;
  if (verb.starts_with("fetch_")) verb.remove_prefix(6);
  verb = verb.substr(0, verb.find('_'));
  if (verb == "add" || verb == "sub" || verb == "inc" || verb == "dec") return AtomicOp::Add;
  if (verb == "and") return AtomicOp::And;
  if (verb == "or") return AtomicOp::Or;
  if (verb == "xor") return AtomicOp::Xor;
  if (verb == "min") return builtin.is_signed ? AtomicOp::SMin : AtomicOp::UMin;
  if (verb == "max") return builtin.is_signed ? AtomicOp::SMax : AtomicOp::UMax;
  return AtomicOp::Other;
}

Effects atomic_effects(const llvm::CallBase &call, const Builtin &builtin) {
  const std::string_view verb = builtin.name.substr(builtin.name.find('_') + 1);
  Effect effect{call.getArgOperand(0), AccessKind::Atomic, builtin.scalar_size,
                builtin.scalar_size};
  effect.atomic = atomic_op(verb, builtin);
  effect.observed = !call.use_empty();
  if (!verb.starts_with("compare_exchange")) return {effect};
  // The old value comes back through the second parameter.
  effect.observed = true;
  const llvm::Value *expected = call.getArgOperand(1);
  Effect update{expected, AccessKind::Write, effect.size, effect.width};
  update.whole = false;
  return {effect, {expected, AccessKind::Read, effect.size}, update};
}

/// The effects of the built-ins that are known to use a pointer in one way.
std::optional<Effects> builtin_effects(const llvm::CallBase &call, const Builtin &builtin) {
  const std::string_view name = builtin.name;
  const auto is_pointer = [&](unsigned i) {
    return i < call.arg_size() && call.getArgOperand(i)->getType()->isPointerTy();
  };
  if (name == "prefetch" || name == "wait_group_events" || name == "get_fence" ||
      name.starts_with("__") || name.starts_with("read_image") || name.starts_with("write_image") ||
      name.starts_with("get_image"))
    return Effects{};
  if (name == "printf") {
    Effects strings;
    for (unsigned i = 0; i < call.arg_size(); ++i)
      if (is_pointer(i)) strings.push_back({call.getArgOperand(i), AccessKind::Read});
    return strings;
  }
  if ((name.starts_with("vload") && is_pointer(1)) || (name.starts_with("vstore") && is_pointer(2)))
    return Effects{vector_effect(call, name)};
  if (builtin.scalar_size == 0) return std::nullopt;
  if (name == "async_work_group_copy" || name == "async_work_group_strided_copy")
    return group_copy_effects(call, builtin);
  if (name.starts_with("atom") && is_pointer(0)) return atomic_effects(call, builtin);
  const bool yields_int = name == "frexp" || name == "remquo" || name == "lgamma_r";
  if (yields_int || name == "sincos" || name == "modf" || name == "fract") {
    llvm::Type *type = call.getType();
    if (yields_int) type = type->getWithNewType(llvm::Type::getInt32Ty(call.getContext()));
    return Effects{typed_effect(call, call.getArgOperand(call.arg_size() - 1), AccessKind::Write,
                                type, llvm::Align(8))};
  }
  return std::nullopt;
}

Effects call_effects(const llvm::CallBase &call) {
  if (const auto *bulk = llvm::dyn_cast<llvm::MemIntrinsic>(&call)) return bulk_effects(*bulk);
  const auto *intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&call);
  if (intrinsic != nullptr && (intrinsic->isAssumeLikeIntrinsic() ||
                               intrinsic->getIntrinsicID() == llvm::Intrinsic::prefetch))
    return {};
  const llvm::Function *callee = call.getCalledFunction();
  if (callee != nullptr && !callee->isDeclaration()) return {};
  if (const std::optional<Builtin> builtin = builtin_called(call))
    if (std::optional<Effects> known = builtin_effects(call, *builtin)) return std::move(*known);
  Effects effects;
  for (const llvm::Value *argument : call.args())
    if (argument->getType()->isPointerTy()) add_anything(effects, argument);
  return effects;
}

} // namespace

bool is_union(const llvm::Type *type) {
  const auto *record = llvm::dyn_cast<llvm::StructType>(type);
  return record != nullptr && record->hasName() &&
         std::string_view(record->getName()).starts_with("union.");
}

bool holds_pointer(llvm::Type *type) {
  if (!type->isPointerTy()) return llvm::any_of(type->subtypes(), holds_pointer);
  return type->getPointerAddressSpace() != Private && type->getPointerAddressSpace() != Local;
}

llvm::Type *type_behind(const llvm::Value *pointer) {
  while (const llvm::Value *source = cast_from(pointer)) pointer = source;
  if (const auto *step = llvm::dyn_cast<llvm::GEPOperator>(pointer))
    return step->getResultElementType();
  if (const auto *variable = llvm::dyn_cast<llvm::AllocaInst>(pointer))
    return variable->getAllocatedType();
  if (const auto *variable = llvm::dyn_cast<llvm::GlobalVariable>(pointer))
    return variable->getValueType();
  const auto *parameter = llvm::dyn_cast<llvm::Argument>(pointer);
  return parameter != nullptr ? parameter->getParamByValType() : nullptr;
}

llvm::SmallVector<Effect, 2> effects_of(const llvm::Instruction &instruction) {
  if (is_in_float_sum(instruction)) {
    const auto *load = llvm::dyn_cast<llvm::LoadInst>(&instruction);
    Effect sum =
        typed_effect(instruction, instruction.getOperand(0), AccessKind::Atomic,
                     instruction.getType(), load != nullptr ? load->getAlign() : llvm::Align(8));
    sum.atomic = AtomicOp::FAdd;
    return {sum};
  }
  if (const auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction)) return call_effects(*call);
  Effect effect;
  if (const auto *load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
    effect = typed_effect(*load, load->getPointerOperand(), AccessKind::Read, load->getType(),
                          load->getAlign());
  } else if (const auto *store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
    const llvm::Value *data = store->getValueOperand();
    effect = typed_effect(*store, store->getPointerOperand(), AccessKind::Write, data->getType(),
                          store->getAlign());
    effect.stores_pointer = holds_pointer(data->getType()) && !llvm::isa<llvm::ConstantData>(data);
  } else if (llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction)) {
    effect = typed_effect(instruction, instruction.getOperand(0), AccessKind::Atomic,
                          instruction.getOperand(1)->getType(), llvm::Align(8));
  } else {
    return {};
  }
  if (instruction.isAtomic()) {
    effect.kind = AccessKind::Atomic;
    effect.observed = !instruction.use_empty();
  } else {
    effect.is_volatile = instruction.isVolatile();
  }
  return {effect};
}

} // namespace clcl::analysis
