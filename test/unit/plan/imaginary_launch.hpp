#pragma once

#include "plan/merge_plan.hpp"

namespace clcl::plan {

/// A launch of one-item groups over a grid, whose kernel is described access by access. It has two
/// buffer parameters of `int` with one element for each group.
class ImaginaryLaunch {
public:
  using AccessKind = metadata::AccessKind;

  ImaginaryLaunch(std::uint64_t width, std::uint64_t height) : grid_{2, {width, height, 1}} {
    const std::uint64_t size = 4 * width * height;
    for (std::uint32_t i = 0; i < 2; ++i) {
      kernel_.parameters.push_back(
          {i == 0 ? "a" : "b", "int*", metadata::ParameterKind::GlobalBuffer});
      arguments_.push_back({{}, size});
      bindings_.push_back({i, i, {0, size}});
    }
  }

  /// Adds an access to an element that is not known.
  metadata::Access &anywhere(std::uint32_t parameter, AccessKind kind) {
    return kernel_.accesses.emplace_back(metadata::Access{
        .parameter = parameter, .kind = kind, .size = 4, .width = 4, .file = "k.cl", .line = 7});
  }

  /// Adds an access to element `per_x * x + per_y * y + plus`.
  metadata::Access &at(std::uint32_t parameter, AccessKind kind, std::uint64_t per_x,
                       std::uint64_t per_y, std::int64_t plus = 0) {
    using metadata::Op;
    const auto term = [&](std::uint64_t dimension, std::uint64_t factor) {
      return node({Op::Mul, 64, {node({Op::GlobalId, 64, {}, dimension}), constant(4 * factor)}});
    };
    const metadata::ExprId sum = node({Op::Add, 64, {term(0, per_x), term(1, per_y)}});
    metadata::Access &access = anywhere(parameter, kind);
    access.offset = node({Op::Add, 64, {sum, constant(4 * plus)}});
    access.certain = true;
    return access;
  }

  void alias() { bindings_[1].storage = 0; }
  void make_image(std::uint32_t parameter) {
    kernel_.parameters[parameter].kind = metadata::ParameterKind::ReadWriteImage;
  }
  void forbid_splitting() { note_hazard(kernel_, metadata::Hazard::Other, "it recurses"); }
  LaunchFacts facts() const {
    return {kernel_, grid_, arguments_, bindings_, bindings_[1].storage + 1U};
  }

  Plan split(std::size_t devices, unsigned dimension) const {
    const Division division(grid_.groups, dimension);
    return make_plan(facts(), division,
                     weighted_schedule({})({division.all().count, division.layer(), devices}));
  }

private:
  metadata::ExprId node(const metadata::Expr &expr) {
    kernel_.expressions.push_back(expr);
    return kernel_.expressions.size() - 1;
  }
  metadata::ExprId constant(std::uint64_t value) {
    return node({metadata::Op::Constant, 64, {}, value});
  }

  metadata::Kernel kernel_;
  Grid grid_;
  std::vector<metadata::Argument> arguments_;
  std::vector<Binding> bindings_;
};

} // namespace clcl::plan
