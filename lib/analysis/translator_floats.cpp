#include "analysis/builtins.hpp"
#include "analysis/translator.hpp"

#include <llvm/IR/IntrinsicInst.h>

namespace clcl::analysis {

std::optional<ExprId> Translator::float_instruction(const llvm::Instruction &instruction,
                                                    unsigned lane) {
  const llvm::Value *first = instruction.getOperand(0);
  const auto binary = [&](Op op) {
    const ExprId left = value(first, lane);
    return builder_.binary(op, left, value(instruction.getOperand(1), lane));
  };
  switch (instruction.getOpcode()) {
  case llvm::Instruction::FAdd: return binary(Op::FAdd);
  case llvm::Instruction::FSub: return binary(Op::FSub);
  case llvm::Instruction::FMul: return binary(Op::FMul);
  case llvm::Instruction::FDiv: return binary(Op::FDiv);
  case llvm::Instruction::FNeg:
    return builder_.binary(Op::FSub, builder_.constant(0, 32), value(first, lane));
  case llvm::Instruction::FPToSI:
    return builder_.convert(Op::FToS, value(first, lane),
                            instruction.getType()->getScalarSizeInBits());
  case llvm::Instruction::SIToFP:
  case llvm::Instruction::UIToFP:
    if (!is_small_integer(first)) return std::nullopt;
    return builder_.convert(llvm::isa<llvm::SIToFPInst>(instruction) ? Op::SToF : Op::UToF,
                            value(first, lane));
  default: return lane_value(instruction, lane);
  }
}

std::optional<ExprId> Translator::float_function(const llvm::CallBase &call, unsigned lane) {
  const Builtin builtin = builtin_called(call).value_or(Builtin{});
  const std::string_view name = builtin.name;
  const auto argument = [&](unsigned i) { return value(call.getArgOperand(i), lane); };
  const auto apply = [&](Op op, ExprId first, unsigned second) {
    return builder_.binary(op, first, argument(second));
  };
  if (!is_float(call.getArgOperand(0))) {
    if (!name.starts_with("convert_") || !builtin.is_integer) return std::nullopt;
    return builder_.convert(builtin.is_signed ? Op::SToF : Op::UToF, argument(0));
  }
  if (!is_float(&call)) {
    if (!name.starts_with("convert_") || name.starts_with("convert_u") || !is_small_integer(&call))
      return std::nullopt;
    return builder_.convert(Op::FToS, argument(0), call.getType()->getScalarSizeInBits());
  }
  if (name.starts_with("convert_")) return argument(0);
  if (name == "fma" || name == "mad" || call.getIntrinsicID() == llvm::Intrinsic::fmuladd)
    return apply(Op::FAdd, apply(Op::FMul, argument(0), 1), 2);
  if (name == "fmin" || name == "min") return apply(Op::FMin, argument(0), 1);
  if (name == "fmax" || name == "max") return apply(Op::FMax, argument(0), 1);
  if (name == "clamp") return apply(Op::FMin, apply(Op::FMax, argument(0), 1), 2);
  if (name != "floor" && name != "ceil" && name != "round" && name != "rint" && name != "trunc")
    return std::nullopt;
  // The result is within 1 of the argument, and no number if that is none.
  const ExprId choice = builder_.unknown(1);
  const ExprId whole = argument(0);
  return builder_.binary(Op::FAdd, whole,
                         builder_.select(choice, builder_.constant(llvm::FloatToBits(-1), 32),
                                         builder_.constant(llvm::FloatToBits(1), 32)));
}

} // namespace clcl::analysis
