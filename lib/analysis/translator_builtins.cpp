#include "analysis/builtins.hpp"
#include "analysis/translator.hpp"

#include <llvm/IR/IntrinsicInst.h>

namespace clcl::analysis {

/// Dimension 3 stands for all that are out of range.
std::optional<ExprId> Translator::work_item_value(std::string_view name, unsigned dimension) {
  const auto query = [&](Op op, std::uint64_t out_of_range) {
    return dimension < 3 ? builder_.leaf(op, 64, dimension) : builder_.constant(out_of_range, 64);
  };
  if (name == "get_global_id") return query(Op::GlobalId, 0);
  if (name == "get_group_id") return query(Op::GroupId, 0);
  if (name == "get_local_id") return query(Op::LocalId, 0);
  if (name == "get_global_offset") return query(Op::GlobalOffset, 0);
  if (name == "get_num_groups") return query(Op::NumGroups, 1);
  if (name == "get_local_size" || name == "get_enqueued_local_size") return query(Op::LocalSize, 1);
  if (name != "get_global_size") return std::nullopt;
  const ExprId groups = query(Op::NumGroups, 1);
  return builder_.binary(Op::Mul, groups, query(Op::LocalSize, 1));
}

std::optional<ExprId> Translator::call_value(const llvm::CallBase &call, unsigned lane) {
  if (call.getIntrinsicID() == llvm::Intrinsic::expect) return value(call.getArgOperand(0), lane);
  if (call.arg_size() != 0 && (is_float(&call) || is_float(call.getArgOperand(0))))
    return float_function(call, lane);
  const std::optional<Builtin> builtin = builtin_called(call);
  if (!builtin) return std::nullopt;
  const std::string_view name = builtin->name;
  if (name.starts_with("get_image_")) return image_query(call, name, lane);
  if (!name.starts_with("get_")) return integer_function(call, *builtin, lane);
  if (name == "get_work_dim") return builder_.leaf(Op::WorkDim, 32);

  if (const bool global = name == "get_global_linear_id"; global || name == "get_local_linear_id") {
    ExprId linear = builder_.constant(0, 64);
    for (const unsigned d : {2, 1, 0}) {
      ExprId id = *work_item_value(global ? "get_global_id" : "get_local_id", d);
      if (global) id = builder_.binary(Op::Sub, id, *work_item_value("get_global_offset", d));
      const ExprId size = *work_item_value(global ? "get_global_size" : "get_local_size", d);
      linear = builder_.binary(Op::Add, builder_.binary(Op::Mul, linear, size), id);
    }
    return linear;
  }

  std::optional<ExprId> result = work_item_value(name, 3);
  if (!result || call.arg_size() != 1 || !builtin->is_integer) return std::nullopt;
  const ExprId dimension = value(call.getArgOperand(0));
  if (const auto known = builder_.constant_of(dimension))
    return work_item_value(name, std::min<std::uint64_t>(*known, 3));
  for (const unsigned d : {2, 1, 0}) {
    const ExprId asked =
        builder_.binary(Op::Eq, dimension, builder_.constant(d, builder_.bits(dimension)));
    result = builder_.select(asked, *work_item_value(name, d), *result);
  }
  return result;
}

std::optional<ExprId> Translator::integer_function(const llvm::CallBase &call,
                                                   const Builtin &builtin, unsigned lane) {
  if (!builtin.is_integer || call.getArgOperand(0)->getType()->isPointerTy()) return std::nullopt;
  const std::string_view name = builtin.name;
  const bool is_signed = builtin.is_signed;
  const unsigned bits = call.getType()->getScalarSizeInBits();
  const auto argument = [&](unsigned i) { return value(call.getArgOperand(i), lane); };
  const auto apply = [&](Op op, ExprId first, unsigned second) {
    return builder_.binary(op, first, argument(second));
  };
  const Op minimum = is_signed ? Op::SMin : Op::UMin;
  const Op maximum = is_signed ? Op::SMax : Op::UMax;
  const Op product = is_signed ? Op::SMul24 : Op::UMul24;
  if (name == "min") return apply(minimum, argument(0), 1);
  if (name == "max") return apply(maximum, argument(0), 1);
  if (name == "clamp") return apply(minimum, apply(maximum, argument(0), 1), 2);
  if (name == "mul24") return apply(product, argument(0), 1);
  if (name == "mad24") return apply(Op::Add, apply(product, argument(0), 1), 2);
  if (name.starts_with("convert_") && name.find("_sat") == std::string_view::npos)
    return builder_.resize(argument(0), bits, is_signed);
  if (name != "abs" && name != "select") return std::nullopt;

  const ExprId first = argument(0);
  const ExprId zero = builder_.constant(0, bits);
  if (name == "abs") {
    if (!is_signed) return first;
    const ExprId negative = builder_.binary(Op::SLt, first, zero);
    return builder_.select(negative, builder_.binary(Op::Sub, zero, first), first);
  }
  const ExprId chosen = builder_.binary(builtin.lanes > 1 ? Op::SLt : Op::Ne, argument(2), zero);
  return builder_.select(chosen, argument(1), first);
}

} // namespace clcl::analysis
