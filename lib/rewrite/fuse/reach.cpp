#include "rewrite/fuse/reach.hpp"

#include "rewrite/fuse/entry.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace clcl::rewrite {
namespace {

class CallFollower {
public:
  explicit CallFollower(const Side &side)
      : side_(side), survey_(side.survey), waits_(survey_.functions.size()),
        result_{std::vector<bool>(waits_.size()), std::vector<bool>(waits_.size())} {}

  Reach follow() {
    visit(side_.kernel);
    // These are never evaluated, but must stay declared.
    for (const Call &call : survey_.outer_calls)
      if (const auto *callee = std::get_if<std::size_t>(&call.callee)) visit(*callee);
    for (const auto &parameter : survey_.functions[side_.kernel].kernel->description.parameters)
      if (parameter.kind == metadata::ParameterKind::Local) result_.uses_local_memory = true;
    result_.synchronises = !waits_[side_.kernel].empty();
    result_.returns_before_barrier = returns_before_barrier();
    return std::move(result_);
  }

private:
  void visit(std::size_t index) {
    if (result_.needed[index]) return;
    result_.needed[index] = true;
    const Function &function = survey_.functions[index];
    const Definition &definition = survey_.definitions[index];
    if (function.obstacle) side_.refuse(definition.name, *function.obstacle);
    if (function.shared_state)
      side_.refuse(definition.name, "it uses a writable program-scope variable, which a fused "
                                    "kernel would not share with the other kernels");
    if (definition.shape_register)
      side_.refuse(*definition.shape_register,
                   "its assembly depends on the shape of the physical work-group");
    // At file scope the name would mean nothing, or another variable.
    if (definition.bound_constant)
      side_.refuse(*definition.bound_constant,
                   "its 'constant' variables must move out of it, and this variable cannot");
    if (!definition.locals.empty()) result_.takes_item[index] = result_.uses_local_memory = true;
    for (const ExternalCall &call : definition.external_calls) note_external(index, call);
    active_.insert(index);
    for (const Call &call : function.calls) {
      const auto *callee = std::get_if<std::size_t>(&call.callee);
      if (!callee) continue;
      if (active_.contains(*callee)) side_.refuse(call.mention.name, "the call is recursive");
      visit(*callee);
      if (result_.takes_item[*callee]) result_.takes_item[index] = true;
      if (!waits_[*callee].empty()) waits_[index].insert(call.mention.name);
    }
    active_.erase(index);
  }

  /// A physical group has one dimension, and keeps the order of the linear local ids.
  void note_external(std::size_t caller, const ExternalCall &call) {
    const std::string &name = call.name;
    if (has_logical_version(name, call.arguments)) {
      result_.takes_item[caller] = true;
      return;
    }
    if (!call.is_builtin)
      side_.refuse(call.mention.name, fmt::format("'{}' is not defined in its file", name));
    if (name.find("sub_group") != name.npos ||
        (name == "work_group_broadcast" && call.arguments > 2))
      side_.refuse(call.mention.name,
                   fmt::format("'{}' depends on the shape of the physical work-group", name));
    if (name == "barrier" || name == "wait_group_events" || name.find("work_group_") != name.npos)
      waits_[caller].insert(call.mention.name);
    if (name == "printf") result_.prints = true;
  }

  /// A `return` counts if it precedes a barrier in the text, or shares a block with one, which may
  /// be a loop's.
  bool returns_before_barrier() const {
    const Span extent = survey_.definitions[side_.kernel].extent;
    const Tokens &tokens = survey_.tokens;
    bool returned = false, waited = false;
    unsigned depth = 0;
    for (std::size_t i = tokens.index_at(extent.offset); i < tokens.index_at(extent.end()); ++i) {
      const Token &token = tokens.code[i];
      returned = returned || token.text == "return";
      waited = waited || waits_[side_.kernel].contains(token.span);
      if (returned && waited) return true;
      if (token.text == "{") ++depth;
      if (token.text == "}") --depth;
      if (depth == 1 && (token.text == ";" || token.text == "}")) waited = false;
    }
    return false;
  }

  const Side &side_;
  const FusionSurvey &survey_;
  /// By function: the names in its calls that lead to a barrier or a group function.
  std::vector<std::set<Span>> waits_;
  std::set<std::size_t> active_;
  Reach result_;
};

} // namespace

void Side::refuse(Span place, std::string_view why) const {
  frontend::reject_source(source, place.offset,
                          fmt::format("cannot fuse '{}': {}", survey.functions[kernel].name, why));
}

Reach follow_calls(const Side &side) { return CallFollower(side).follow(); }

} // namespace clcl::rewrite
