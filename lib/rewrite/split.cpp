#include "rewrite/split.hpp"

#include "analysis/analysis.hpp"
#include "frontend/codegen.hpp"
#include "metadata/digest.hpp"
#include "metadata/variant.hpp"
#include "rewrite/survey.hpp"

#include <fmt/core.h>
#include <queue>

namespace clcl::rewrite {
namespace {

/// The least `CL_DEVICE_MAX_PARAMETER_SIZE` that a device may have.
constexpr std::uint64_t portable_argument_bytes = 1024;

std::uint64_t rewritten_argument_bytes(const KernelEntry &kernel) {
  constexpr std::uint64_t vector = 4 * sizeof(std::uint64_t);
  const std::uint64_t padded = (kernel.argument_bytes + vector - 1) / vector * vector;
  return padded + launch_parameter_names.size() * vector +
         kernel.buffers.size() * sizeof(std::int64_t);
}

/// Calls `inherit(caller, callee)` for each call, and again whenever that has returned true for the
/// callee, which means that it changed.
template <typename Inherit>
void pass_to_callers(const std::vector<Function> &functions, Inherit inherit) {
  std::vector<std::vector<std::size_t>> callers(functions.size());
  std::queue<std::size_t> changed;
  for (std::size_t i = 0; i < functions.size(); ++i) {
    changed.push(i);
    for (const Call &call : functions[i].calls)
      if (const auto *callee = std::get_if<std::size_t>(&call.callee))
        callers[*callee].push_back(i);
  }
  for (; !changed.empty(); changed.pop())
    for (const std::size_t caller : callers[changed.front()])
      if (inherit(caller, changed.front())) changed.push(caller);
}

/// Gives each function the obstacles and the shared state of those that it calls.
void propagate_reasons(std::vector<Function> &functions) {
  for (Function &function : functions)
    if (function.kernel && rewritten_argument_bytes(*function.kernel) > portable_argument_bytes)
      function.obstacle = fmt::format("the arguments of '{}' at {} would take more than {} bytes",
                                      function.name, function.place, portable_argument_bytes);
  for (const auto reason : {&Function::obstacle, &Function::shared_state})
    pass_to_callers(functions, [&](std::size_t caller, std::size_t callee) {
      if (functions[caller].*reason || !(functions[callee].*reason)) return false;
      functions[caller].*reason = functions[callee].*reason;
      return true;
    });
}

/// The launch parameters that each function gains: none if it has an obstacle, all for a kernel,
/// and otherwise those that its callees need.
std::vector<LaunchParameters> find_needs(const std::vector<Function> &functions) {
  std::vector<LaunchParameters> needs(functions.size());
  for (std::size_t i = 0; i < functions.size(); ++i) {
    if (functions[i].obstacle) continue;
    if (functions[i].kernel) needs[i].set();
    for (const Call &call : functions[i].calls)
      if (const auto *builtin = std::get_if<WorkItemFunction>(&call.callee))
        needs[i] |= needs_of(*builtin);
  }
  pass_to_callers(functions, [&](std::size_t caller, std::size_t callee) {
    if (functions[caller].obstacle || (needs[callee] & ~needs[caller]).none()) return false;
    needs[caller] |= needs[callee];
    return true;
  });
  return needs;
}

/// Leaves an analysed kernel only the places at which an edit is sound.
void prune_places(metadata::Kernel &kernel) {
  if (!may_split(kernel)) return kernel.places.reset();
  for (std::uint32_t i = 0; i < kernel.parameters.size(); ++i)
    if (i >= metadata::Facts::most_parameters ||
        (is_buffer(kernel.parameters[i].kind) && !may_restrict(kernel, i)))
      kernel.places->parameters[i].reset();
}

class Splitter {
public:
  Splitter(const Survey &survey, unsigned language_version)
      : survey_(survey), prefix_(survey.prefix),
        vector_(survey.hides_ulong4 ? prefix_ + "ulong4" : "ulong4"),
        needs_(find_needs(survey.functions)), language_version_(language_version) {}

  /// Moves the offsets in `described` along with the text.
  std::string rewrite(std::string_view text, metadata::Program &described) {
    for (std::size_t i = 0; i < survey_.functions.size(); ++i) {
      const Function &function = survey_.functions[i];
      for (const Edit &edit : make_linkable(function, language_version_)) edits_.push_back(edit);
      for (const Mention &declaration : function.declarations)
        edits_.push_back({declaration.name, new_name(i)});
      if (needs_[i].any()) add_parameters(i);
      if (needs_[i].any() && function.kernel) rebase(*function.kernel);
      for (const Call &call : function.calls) add_arguments(call, !function.obstacle);
    }
    for (const Call &call : survey_.outer_calls) add_arguments(call, false);
    const std::string head =
        std::string(metadata::split_heading) + prefix_ + ".\n" +
        (survey_.hides_ulong4 ? "typedef ulong4 " + vector_ + ";\n" : "") +
        define_replacements(replaced_, passes_undivided_, prefix_, language_version_);
    edits_.insert(edits_.begin(), {{}, head});
    return apply_edits(text, std::move(edits_), offsets_of(described));
  }

private:
  void add_parameters(std::size_t index) {
    const Function &function = survey_.functions[index];
    std::string parameters = declare_launch(needs_[index], prefix_, vector_);
    if (function.kernel)
      for (const BufferParameter &buffer : function.kernel->buffers)
        parameters += ", long " + origin_name(*function.kernel, buffer);
    for (const Mention &declaration : function.declarations) extend(declaration, parameters);
  }

  /// A kernel that calls another passes pointers that are rebased already, with origins of 0.
  void add_arguments(const Call &call, bool has_launch) {
    if (const auto *builtin = std::get_if<WorkItemFunction>(&call.callee)) {
      if (!has_launch) return;
      replaced_.insert(*builtin);
      edits_.push_back({call.mention.name, prefix_ + std::string(name_of(*builtin))});
      extend(call.mention, pass_launch(needs_of(*builtin), prefix_));
      return;
    }
    const std::size_t index = std::get<std::size_t>(call.callee);
    edits_.push_back({call.mention.name, new_name(index)});
    if (needs_[index].none()) return;
    passes_undivided_ = passes_undivided_ || !has_launch;
    std::string arguments = has_launch ? pass_launch(needs_[index], prefix_)
                                       : pass_undivided_launch(needs_[index], prefix_, vector_);
    if (const auto &kernel = survey_.functions[index].kernel)
      for (std::size_t i = 0; i < kernel->buffers.size(); ++i) arguments += ", 0";
    extend(call.mention, arguments);
  }

  /// Pointer arithmetic, unlike a round trip through an integer, keeps what `restrict` promised.
  void rebase(const KernelEntry &kernel) {
    std::string statements;
    for (const BufferParameter &buffer : kernel.buffers) {
      const metadata::Parameter &parameter = kernel.description.parameters[buffer.index];
      if (parameter.name.empty()) continue;
      std::string passed = parameter.name, target = parameter.name;
      if (buffer.read_only) {
        passed = prefix_ + "slice_" + parameter.name;
        for (const Span &name : buffer.names) edits_.push_back({name, passed});
        // Its type may have no name, or one that a parameter hides. `&*` drops `restrict`.
        target = fmt::format("__typeof__(&*{}) const {}", passed, parameter.name);
      }
      const bool constant = parameter.kind == metadata::ParameterKind::ConstantBuffer;
      statements +=
          fmt::format(" {0} = ({1} void *)(({1} char *){2} - {3});", target,
                      constant ? "__constant" : "__global", passed, origin_name(kernel, buffer));
    }
    if (kernel.line_after_pragmas)
      statements += fmt::format("\n#line {}\n", *kernel.line_after_pragmas);
    edits_.push_back({kernel.body_start, statements});
  }

  void extend(const Mention &mention, const std::string &items) {
    edits_.push_back({mention.list_end, (mention.list_is_empty ? "" : ", ") + items});
  }

  /// With a name of its own, an overload gets the calls that were analysed, whatever parameters it
  /// gains and whichever built-ins a driver has.
  std::string new_name(std::size_t index) const {
    const Function &function = survey_.functions[index];
    if (!function.overloaded || function.kernel || function.obstacle) return function.name;
    return fmt::format("{}overload{}_{}", prefix_, index, function.name);
  }

  std::string origin_name(const KernelEntry &kernel, const BufferParameter &buffer) const {
    const std::string &name = kernel.description.parameters[buffer.index].name;
    return prefix_ + "origin_" + (name.empty() ? std::to_string(buffer.index) : name);
  }

  const Survey &survey_;
  const std::string &prefix_;
  std::string vector_; ///< A name for the type `ulong4` that nothing hides.
  std::vector<LaunchParameters> needs_;
  unsigned language_version_;
  std::vector<Edit> edits_ = survey_.function_names;
  std::set<WorkItemFunction> replaced_;
  bool passes_undivided_ = false;
};

std::vector<metadata::Kernel> describe_kernels(const Survey &survey, const frontend::Code &code) {
  using metadata::Hazard;
  std::set<const Function *> called;
  for (const Function &function : survey.functions)
    for (const Call &call : function.calls)
      if (const auto *callee = std::get_if<std::size_t>(&call.callee))
        called.insert(&survey.functions[*callee]);
  std::vector<metadata::Kernel> kernels;
  for (const Function &function : survey.functions) {
    if (!function.kernel) continue;
    metadata::Kernel &kernel = kernels.emplace_back(function.kernel->description);
    kernel.rewritten = !function.obstacle;
    kernel.places->prefix = survey.prefix;
    if (called.contains(&function)) kernel.places->body_end.reset();
    // Shared state comes first, because it also ties later launches to one device.
    if (function.shared_state) note_hazard(kernel, Hazard::ProgramVariable, *function.shared_state);
    if (function.obstacle) note_hazard(kernel, Hazard::Other, *function.obstacle);
    if (code.omitted.contains(kernel.name))
      note_hazard(kernel, Hazard::Other,
                  fmt::format("it is past the rewriter's limit of {} syntax nodes in a "
                              "program's kernels and what they call",
                              frontend::most_generated_nodes));
  }
  return kernels;
}

} // namespace

SplitProgram split(const frontend::Preprocessed &source, const frontend::Options &options) {
  const frontend::Parsed program = frontend::parse(source, options);
  Survey facts = survey(program);
  propagate_reasons(facts.functions);
  const frontend::Code code = frontend::generate_code(program);

  SplitProgram result;
  result.metadata.kernels = describe_kernels(facts, code);
  for (Function &function : facts.functions)
    if (function.kernel) result.names.push_back({std::move(function.kernel->layouts)});
  analysis::analyse(*code.module, result.metadata.kernels, result.names);
  for (metadata::Kernel &kernel : result.metadata.kernels) prune_places(kernel);
  result.metadata.hidden_operands = std::move(facts.hidden_operands);
  result.source = Splitter(facts, options.language_version).rewrite(source.text, result.metadata);
  result.metadata.source_digest = metadata::digest(result.source);
  result.metadata.build_options = frontend::build_options(options);
  result.metadata.device_macros = source.device_macros;
  result.identifiers = source.identifiers;
  return result;
}

} // namespace clcl::rewrite
