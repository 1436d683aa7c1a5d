#include "analysis/analysis.hpp"

#include "analysis/counts.hpp"
#include "analysis/effects.hpp"
#include "analysis/flatten.hpp"
#include "analysis/hazards.hpp"
#include "analysis/origins.hpp"
#include "analysis/tidy.hpp"
#include "analysis/translator.hpp"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

namespace clcl::analysis {
namespace {

using metadata::Access;
using metadata::AccessKind;

bool can_touch(const metadata::Kernel &kernel, const Access &access) {
  const metadata::ParameterKind kind = kernel.parameters[access.parameter].kind;
  return kind == metadata::ParameterKind::GlobalBuffer ||
         (kind == metadata::ParameterKind::ConstantBuffer && access.kind == AccessKind::Read);
}

void touch_everything(metadata::Kernel &kernel, const Place &place) {
  Access access{.file = place.file, .line = place.line};
  for (const AccessKind kind : {AccessKind::Read, AccessKind::Write}) {
    access.kind = kind;
    for (access.parameter = 0; access.parameter < kernel.parameters.size(); ++access.parameter)
      if (can_touch(kernel, access)) kernel.accesses.push_back(access);
  }
}

/// Gathers the accesses and the loops of one flattened kernel.
class Collector {
public:
  Collector(llvm::Function &function, metadata::Kernel &kernel)
      : function_(function), kernel_(kernel), translator_(function, builder_) {
    kernel.loops = translator_.loops();
  }

  void add(const llvm::Instruction &instruction) {
    if (is_opaque(instruction)) touch_everything(kernel_, place_of(instruction));
    for (const Effect &effect : effects_of(instruction)) add(effect, instruction);
  }

  void weigh(Flattener &flattener) {
    for (const llvm::Instruction &instruction : llvm::instructions(function_)) {
      llvm::Function *callee = defined_callee(instruction);
      const std::optional<std::uint32_t> loop = translator_.loop_around(instruction.getParent());
      (loop ? kernel_.loops[*loop].weight : kernel_.weight) +=
          callee != nullptr ? flattener.summary(*callee).size : 1;
    }
  }

  void finish() {
    kernel_.expressions = builder_.nodes();
    tidy(kernel_);
  }

private:
  /// Whether the guards tell exactly when the access runs, and for which rounds of its loops.
  bool runs_when_guarded(const Access &access, std::optional<std::uint32_t> loop) const {
    std::vector<std::uint32_t> around;
    for (; loop; loop = kernel_.loops[*loop].parent) {
      const auto guarded = [&](ExprId id) { return llvm::is_contained(access.guards, id); };
      if (!kernel_.loops[*loop].exact || !llvm::all_of(kernel_.loops[*loop].conditions, guarded))
        return false;
      around.push_back(*loop);
    }
    std::vector<ExprId> roots = access.guards;
    roots.push_back(*access.offset);
    return llvm::all_of(metadata::reachable(builder_.nodes(), roots), [&](ExprId id) {
      const Expr expr = builder_.node(id);
      return expr.op != Op::Counter || llvm::is_contained(around, expr.value);
    });
  }

  /// Sets the offset. A bulk copy becomes a loop over its elements inside `loop`, and replaces it.
  void locate(const Effect &effect, Access &access, std::optional<std::uint32_t> &loop) {
    const auto number = [&](const llvm::Value *value) {
      return builder_.resize(translator_.value(value), 64, false);
    };
    ExprId index = effect.index != nullptr ? number(effect.index) : builder_.constant(0, 64);
    if (effect.count != nullptr) {
      index = builder_.leaf(Op::Counter, 64, kernel_.loops.size());
      metadata::Loop elements{.parent = loop, .exact = true};
      const ExprId within = builder_.binary(Op::ULt, index, number(effect.count));
      builder_.add_conjuncts(within, elements.conditions);
      builder_.add_conjuncts(within, access.guards);
      loop = kernel_.loops.size();
      kernel_.loops.push_back(std::move(elements));
      if (effect.stride != nullptr) index = builder_.binary(Op::Mul, index, number(effect.stride));
    }
    const ExprId start = translator_.value(effect.pointer);
    access.offset = builder_.binary(Op::Add, start, builder_.scaled(index, effect.pitch));
  }

  void add(const Effect &effect, const llvm::Instruction &instruction) {
    const Origins origins = origins_of(effect.pointer, &function_);
    if (!origins.may_be_buffer()) return;
    Place place = place_of(instruction);
    Access access{.kind = effect.kind,
                  .size = effect.size.value_or(0),
                  .width = effect.width,
                  .atomic = effect.atomic,
                  .file = std::move(place.file),
                  .line = place.line};
    if (instruction.getFunction() == &function_) {
      const Translator::Guards &guards = translator_.guards(instruction.getParent());
      access.guards = guards.conditions;
      if (effect.size && !origins.unknown) {
        std::optional<std::uint32_t> loop = translator_.loop_around(instruction.getParent());
        locate(effect, access, loop);
        access.certain = effect.kind != AccessKind::Atomic && effect.whole && guards.exact &&
                         origins.sole() && runs_when_guarded(access, loop);
      }
    }
    for (access.parameter = 0; access.parameter < kernel_.parameters.size(); ++access.parameter) {
      if (!can_touch(kernel_, access)) continue;
      if (!origins.unknown && !llvm::is_contained(origins.parameters, access.parameter)) continue;
      Access own = access;
      if (access.offset && !origins.sole()) {
        const ExprId base = translator_.base(effect.pointer);
        builder_.add_conjuncts(
            builder_.binary(Op::Eq, base, builder_.constant(access.parameter, 32)), own.guards);
      }
      if (llvm::none_of(own.guards, [&](ExprId id) { return builder_.constant_of(id) == 0; }))
        kernel_.accesses.push_back(std::move(own));
    }
  }

  const llvm::Function &function_;
  metadata::Kernel &kernel_;
  Builder builder_;
  Translator translator_;
};

} // namespace

void analyse(llvm::Module &module, std::span<metadata::Kernel> kernels) {
  Flattener flattener;
  for (metadata::Kernel &kernel : kernels) {
    llvm::Function *function = module.getFunction(kernel.name);
    if (function == nullptr || function->isDeclaration() ||
        function->arg_size() != kernel.parameters.size()) {
      if (!kernel.reason) kernel.reason = "the kernel has no body that can be analysed";
      touch_everything(kernel, {});
      continue;
    }
    flattener.flatten(*function);
    const std::vector<const llvm::Function *> functions = functions_run_by(*function);
    if (!kernel.reason)
      kernel.reason = find_hazard(functions, flattener.summary(*function).recursion);
    kernel.uses_groups = uses_groups(functions);
    kernel.counts = count_instructions(*function);

    Collector collector(*function, kernel);
    for (const llvm::Function *reached : functions)
      for (const llvm::Instruction &instruction : llvm::instructions(*reached))
        collector.add(instruction);
    // A kernel that calls itself does so with other arguments than the host's.
    if (const llvm::Instruction *recursion = flattener.summary(*function).recursion)
      touch_everything(kernel, place_of(*recursion));
    collector.weigh(flattener);
    collector.finish();
  }
}

} // namespace clcl::analysis
