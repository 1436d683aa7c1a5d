#include "analysis/analysis.hpp"

#include "analysis/counts.hpp"
#include "analysis/effects.hpp"
#include "analysis/flatten.hpp"
#include "analysis/float_sums.hpp"
#include "analysis/hazards.hpp"
#include "analysis/images.hpp"
#include "analysis/origins.hpp"
#include "analysis/tidy.hpp"
#include "analysis/translator.hpp"
#include "metadata/footprint.hpp"

#include <deque>
#include <fmt/core.h>
#include <llvm/Analysis/CFG.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <map>
#include <numeric>
#include <set>

namespace clcl::analysis {
namespace {

using metadata::Access;
using metadata::AccessKind;

/// Finding loops takes time and memory in proportion to their depth, and each costs every launch.
constexpr std::size_t max_loops = 2048;
/// How many earlier accesses to the same bytes may be in the other arms of an access's branches.
constexpr std::size_t most_arms = 16;

void touch_everything(metadata::Kernel &kernel, const Place &place) {
  Access access{.file = place.file, .line = place.line};
  for (const AccessKind kind : {AccessKind::Read, AccessKind::Write}) {
    access.kind = kind;
    for (access.parameter = 0; access.parameter < kernel.parameters.size(); ++access.parameter)
      if (allows(kernel.parameters[access.parameter].kind, kind)) kernel.accesses.push_back(access);
  }
}

/// Describes a kernel of which nothing is known.
void give_up(metadata::Kernel &kernel, std::string reason) {
  note_hazard(kernel, metadata::Hazard::Other, std::move(reason));
  kernel.accesses.clear();
  touch_everything(kernel, {});
  // Its groups may wait for each other, in a loop of unknown length.
  kernel.loops.assign(1, {});
}

/// For each parameter, whether it is a buffer that none of the kernel's `functions` may write.
std::vector<bool> only_read(std::span<const llvm::Function *const> functions,
                            const metadata::Kernel &kernel) {
  std::vector<bool> read;
  read.reserve(kernel.parameters.size());
  for (const metadata::Parameter &parameter : kernel.parameters)
    read.push_back(is_buffer(parameter.kind));
  for (const llvm::Function *function : functions)
    for (const llvm::Instruction &instruction : llvm::instructions(*function)) {
      if (is_opaque(instruction)) return std::vector<bool>(read.size());
      for (const Effect &effect : effects_of(instruction)) {
        if (effect.kind == AccessKind::Read) continue;
        const Origins origins = origins_of(effect.pointer, functions[0]);
        if (origins.unknown) return std::vector<bool>(read.size());
        for (const unsigned parameter : origins.parameters) read[parameter] = false;
      }
    }
  return read;
}

/// Gathers the accesses and the loops of one flattened kernel.
class Collector {
public:
  Collector(llvm::Function &function, std::vector<bool> tables, metadata::Kernel &kernel,
            Effort &effort)
      : function_(function), kernel_(kernel), effort_(effort), builder_(effort),
        translator_(function, std::move(tables), builder_, effort),
        appends_(find_appends(function, translator_, builder_)) {
    kernel.loops = translator_.loops();
  }

  const Appends &appends() const { return appends_; }

  void add(const llvm::Instruction &instruction) {
    if (effort_.exhausted()) return;
    const std::size_t before = kernel_.accesses.size();
    if (is_opaque(instruction)) touch_everything(kernel_, place_of(instruction));
    for (const Effect &effect : effects_of(instruction)) add(effect, instruction);
    if (const std::optional<ImageUse> use = image_use(instruction)) add(*use, instruction);
    effort_.spend((kernel_.accesses.size() - before) * Effort::entry);
  }

  void weigh(Flattener &flattener) {
    for (const llvm::Instruction &instruction : llvm::instructions(function_)) {
      llvm::Function *callee = defined_callee(instruction);
      const std::optional<std::uint32_t> loop = translator_.loop_around(instruction.getParent());
      (loop ? kernel_.loops[*loop].weight : kernel_.weight) +=
          callee != nullptr ? flattener.summary(*callee).size : 1;
    }
  }

  void finish(SourceNames &names) {
    kernel_.expressions = builder_.nodes();
    names.loops = translator_.source_loops();
    tidy(kernel_, names.loops);
    for (const metadata::Lookup &lookup : metadata::lookups(kernel_))
      if (translator_.steady().contains(lookup.parameter))
        kernel_.steady.push_back(lookup.parameter);
    effort_.spend((kernel_.expressions.size() + kernel_.loops.size()) * Effort::entry);
  }

private:
  /// Whether the guards tell exactly when the access runs, and for which rounds of its loops.
  bool runs_when_guarded(const Access &access, std::optional<std::uint32_t> loop) const {
    std::vector<ExprId> roots = access.guards;
    roots.push_back(*access.offset);
    std::set<std::uint64_t> counted;
    for (const ExprId id : builder_.parts_of(roots))
      if (const Expr expr = builder_.node(id); expr.op == Op::Counter) counted.insert(expr.value);
    for (; loop; loop = kernel_.loops[*loop].parent) {
      // Without the loop's counter, the access is the same in the first round, which always starts.
      if (counted.erase(*loop) == 0) continue;
      const auto guarded = [&](ExprId id) { return llvm::is_contained(access.guards, id); };
      if (!kernel_.loops[*loop].exact || !llvm::all_of(kernel_.loops[*loop].conditions, guarded))
        return false;
    }
    return counted.empty();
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

  /// Drops the guards that tell a certain access from the same one in the other arm of a branch.
  /// One of the two runs, even if loaded data decides which.
  void join_arms(Access &access, std::optional<std::uint32_t> loop) {
    const auto all_of = [&](auto first, auto last) {
      return std::accumulate(first + 1, last, *first,
                             [&](ExprId a, ExprId b) { return builder_.binary(Op::And, a, b); });
    };
    auto &earlier = arms_[{access.parameter, access.kind, *access.offset, access.size, loop}];
    for (const std::vector<ExprId> &other : earlier) {
      const auto [own, theirs] = std::ranges::mismatch(access.guards, other);
      if (own != access.guards.end() && theirs != other.end() &&
          builder_.negation(all_of(theirs, other.end())) == all_of(own, access.guards.end()))
        access.guards.erase(own, access.guards.end());
    }
    earlier.push_front(access.guards);
    if (earlier.size() > most_arms) earlier.pop_back();
  }

  void add(const Effect &effect, const llvm::Instruction &instruction) {
    const Origins origins = origins_of(effect.pointer, &function_);
    if (!origins.may_be_buffer()) return;
    // In a call that was not inlined, an access may go anywhere, so one of each manner is enough.
    const bool inlined = instruction.getFunction() == &function_;
    if (!inlined && !anywhere_.emplace(effect.kind, effect.width, effect.atomic).second) return;
    Place place = place_of(instruction);
    Access access{.kind = effect.kind,
                  .size = effect.size.value_or(0),
                  .width = effect.width,
                  .atomic = effect.atomic,
                  .file = std::move(place.file),
                  .line = place.line};
    std::optional<std::uint32_t> loop = translator_.loop_around(instruction.getParent());
    if (inlined) {
      const Translator::Guards &guards = translator_.guards(instruction.getParent());
      access.guards = guards.conditions;
      if (effect.size && !origins.unknown) {
        locate(effect, access, loop);
        access.certain = effect.kind != AccessKind::Atomic && effect.whole && guards.exact &&
                         origins.sole() && runs_when_guarded(access, loop);
      }
    }
    if (const auto part = appends_.find(&instruction);
        part != appends_.end() && effect.kind != AccessKind::Read) {
      access.slot = part->second.slot;
      access.certain = false;
      if (effect.kind == AccessKind::Write) access.guards = part->second.guards;
    }
    effort_.spend(kernel_.parameters.size());
    for (access.parameter = 0; access.parameter < kernel_.parameters.size(); ++access.parameter) {
      if (const auto kind = kernel_.parameters[access.parameter].kind;
          !is_buffer(kind) || !allows(kind, access.kind))
        continue;
      if (!origins.unknown && !llvm::is_contained(origins.parameters, access.parameter)) continue;
      Access own = access;
      if (own.certain) join_arms(own, loop);
      if (access.offset && !origins.sole()) {
        const ExprId base = translator_.base(effect.pointer);
        builder_.add_conjuncts(
            builder_.binary(Op::Eq, base, builder_.constant(access.parameter, 32)), own.guards);
      }
      if (llvm::none_of(own.guards, [&](ExprId id) { return builder_.constant_of(id) == 0; }))
        kernel_.accesses.push_back(std::move(own));
    }
  }

  void add(const ImageUse &use, const llvm::Instruction &instruction) {
    const Origins origins = origins_of(use.image, &function_);
    const Place place = place_of(instruction);
    effort_.spend(kernel_.parameters.size());
    for (std::uint32_t parameter = 0; parameter < kernel_.parameters.size(); ++parameter) {
      const metadata::ParameterKind kind = kernel_.parameters[parameter].kind;
      if (!is_image(kind) || !allows(kind, use.kind) ||
          (!origins.unknown && !llvm::is_contained(origins.parameters, parameter)))
        continue;
      Access access{.parameter = parameter,
                    .kind = use.kind,
                    .size = 1,
                    .file = place.file,
                    .line = place.line};
      if (instruction.getFunction() == &function_ && use.coordinates != nullptr) {
        const Translator::Guards &guards = translator_.guards(instruction.getParent());
        const std::optional<std::uint32_t> loop = translator_.loop_around(instruction.getParent());
        std::vector<ExprId> inside;
        access.guards = guards.conditions;
        access.offset = translator_.pixel(use, parameter, inside);
        access.certain = use.kind == AccessKind::Write && guards.exact && origins.sole() &&
                         runs_when_guarded(access, loop);
        if (access.certain) join_arms(access, loop);
        for (const ExprId condition : inside) builder_.add_conjuncts(condition, access.guards);
      }
      kernel_.accesses.push_back(std::move(access));
    }
  }

  const llvm::Function &function_;
  metadata::Kernel &kernel_;
  Effort &effort_;
  Builder builder_;
  Translator translator_;
  Appends appends_;
  std::set<std::tuple<AccessKind, std::uint8_t, metadata::AtomicOp>> anywhere_;
  /// The guards of certain accesses, the latest first, by parameter, kind, offset, size and loop.
  std::map<
      std::tuple<std::uint32_t, AccessKind, ExprId, std::uint64_t, std::optional<std::uint32_t>>,
      std::deque<std::vector<ExprId>>>
      arms_;
};

std::size_t count_loops(const llvm::Function &function) {
  llvm::SmallVector<std::pair<const llvm::BasicBlock *, const llvm::BasicBlock *>> back_edges;
  llvm::FindFunctionBackedges(function, back_edges);
  llvm::SmallPtrSet<const llvm::BasicBlock *, 16> headers;
  for (const auto &[from, to] : back_edges) headers.insert(to);
  return headers.size();
}

std::string past_limit(std::uint64_t limit, std::string_view unit) {
  return fmt::format("it is past the rewriter's limit of {} {}", limit, unit);
}

class Analyser {
public:
  void analyse(llvm::Function &function, metadata::Kernel &kernel, SourceNames &names) {
    flattener_.flatten(function);
    kernel.counts = count_instructions(function, counts_);
    mark_float_sums(function);
    const llvm::Instruction *recursion = flattener_.summary(function).recursion;
    const std::vector<const llvm::Function *> functions = flattener_.functions_run_by(function);
    if (functions.empty()) return give_up(kernel, out_of_effort_);
    std::optional<Collector> collector;
    if (count_loops(function) <= max_loops)
      collector.emplace(function, only_read(functions, kernel), kernel, effort_);
    const Appends appends = collector ? collector->appends() : Appends();
    if (const auto found = find_hazard(functions, recursion, appends))
      note_hazard(kernel, found->hazard, found->reason);
    kernel.prints = prints(functions);
    kernel.relies_on_vendor = relies_on_vendor(functions, appends);
    kernel.uses_groups = uses_groups(functions);
    kernel.addresses = address_use(functions);
    if (!collector) return give_up(kernel, too_many_loops_);

    for (const llvm::Function *reached : functions)
      for (const llvm::Instruction &instruction : llvm::instructions(*reached))
        collector->add(instruction);
    if (effort_.exhausted()) return give_up(kernel, out_of_effort_);
    // Bulk copies have become loops too.
    if (kernel.loops.size() > max_loops) return give_up(kernel, too_many_loops_);
    // A kernel that calls itself does so with other arguments than the host's.
    if (recursion != nullptr) touch_everything(kernel, place_of(*recursion));
    collector->weigh(flattener_);
    collector->finish(names);
  }

private:
  const std::string out_of_effort_ = past_limit(Effort::limit, "steps of analysis in a program");
  const std::string too_many_loops_ = past_limit(max_loops, "loops in a kernel");
  Effort effort_;
  Flattener flattener_{effort_};
  KnownCounts counts_;
};

} // namespace

void analyse(llvm::Module &module, std::span<metadata::Kernel> kernels,
             std::span<SourceNames> names) {
  Analyser analyser;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    metadata::Kernel &kernel = kernels[i];
    kernel.addresses = metadata::AddressUse::Unknown;
    llvm::Function *function = module.getFunction(kernel.name);
    if (function == nullptr || function->isDeclaration() ||
        function->arg_size() != kernel.parameters.size())
      give_up(kernel, "the kernel has no body that can be analysed");
    else
      analyser.analyse(*function, kernel, names[i]);
  }
}

} // namespace clcl::analysis
