#include "analysis/builtins.hpp"
#include "analysis/images.hpp"
#include "analysis/origins.hpp"
#include "analysis/translator.hpp"

namespace clcl::analysis {

ExprId Translator::extent(unsigned parameter, unsigned axis) {
  return builder_.leaf(Op::Argument, 32, parameter, axis * sizeof(std::uint32_t));
}

std::optional<ExprId> Translator::image_query(const llvm::CallBase &call, std::string_view name,
                                              unsigned lane) {
  const std::optional<unsigned> image = origins_of(call.getArgOperand(0), &kernel_).sole();
  if (!image) return std::nullopt;
  if (name == "get_image_width") return extent(*image, 0);
  if (name == "get_image_height") return extent(*image, 1);
  if (name == "get_image_depth") return extent(*image, 2);
  if (name == "get_image_dim") return lane < 3 ? extent(*image, lane) : builder_.constant(0, 32);
  if (name != "get_image_array_size") return std::nullopt;
  const bool rows = call.getCalledFunction()->getName().contains("ocl_image1d");
  return builder_.resize(extent(*image, rows ? 1 : 2), call.getType()->getScalarSizeInBits(),
                         false);
}

ExprId Translator::sampler_flags(const llvm::Value *sampler) {
  if (sampler == nullptr) return builder_.constant(0, 32);
  if (const auto *parameter = llvm::dyn_cast<llvm::Argument>(sampler))
    return builder_.leaf(Op::Argument, 32, parameter->getArgNo());
  if (builtin_name(sampler) == "__translate_sampler_initializer")
    return value(llvm::cast<llvm::CallBase>(sampler)->getArgOperand(0));
  return builder_.unknown(32);
}

/// A read outside the image gives a border colour or is undefined, unless the sampler repeats or
/// clamps. So clamping errs on the large side.
ExprId Translator::sampled_index(const ImageUse &use, unsigned parameter, unsigned axis) {
  const auto number = [&](std::int64_t constant) { return builder_.constant(constant, 32); };
  const ExprId flags = sampler_flags(use.layered && axis + 1 == use.axes ? nullptr : use.sampler);
  const auto field = [&](std::uint32_t mask) {
    return builder_.binary(Op::And, flags, number(mask));
  };
  const auto is_set = [&](std::uint32_t flag) {
    return builder_.binary(Op::Ne, field(flag), number(0));
  };
  const auto around = [&](ExprId index, std::int64_t below, std::int64_t above) {
    const ExprId some = builder_.binary(Op::URem, builder_.unknown(32), number(below + above + 1));
    return builder_.binary(Op::Add, builder_.binary(Op::Add, index, some), number(-below));
  };
  const ExprId size = extent(parameter, axis);
  const ExprId normalized = is_set(metadata::NormalizedCoordinates);
  ExprId index = value(use.coordinates, axis);
  if (is_float(use.coordinates)) {
    const ExprId scaled = builder_.binary(Op::FMul, index, builder_.convert(Op::SToF, size));
    // A filter's taps are half a pixel to each side, and hardware rounds the coordinate first.
    index = around(builder_.convert(Op::FToS, builder_.select(normalized, scaled, index)), 2, 1);
  } else {
    // Integers are defined only for the plainest sampler, but programs use them with a filter.
    index = builder_.select(is_set(metadata::FilterLinear), around(index, 1, 1), index);
    index = builder_.select(normalized, builder_.unknown(32), index);
  }
  const ExprId repeats =
      builder_.binary(Op::ULe, number(metadata::AddressRepeat), field(metadata::AddressingMask));
  const ExprId inside = builder_.binary(Op::ULt, index, size);
  index = builder_.select(repeats, builder_.select(inside, index, builder_.unknown(32)), index);
  index = builder_.binary(Op::SMax, index, number(0));
  return builder_.binary(Op::SMin, index, builder_.binary(Op::Add, size, number(-1)));
}

ExprId Translator::pixel(const ImageUse &use, unsigned parameter, std::vector<ExprId> &inside) {
  const bool writes = use.kind == metadata::AccessKind::Write;
  std::optional<ExprId> total;
  for (unsigned axis = use.axes; axis-- > 0;) {
    const ExprId size = extent(parameter, axis);
    const ExprId index =
        writes ? value(use.coordinates, axis) : sampled_index(use, parameter, axis);
    if (writes) builder_.add_conjuncts(builder_.binary(Op::ULt, index, size), inside);
    const ExprId wide = builder_.resize(index, 64, true);
    total = total ? builder_.binary(
                        Op::Add, builder_.binary(Op::Mul, *total, builder_.resize(size, 64, false)),
                        wide)
                  : wide;
  }
  return *total;
}

} // namespace clcl::analysis
