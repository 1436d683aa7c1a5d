#include "rewrite/fuse/side.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <map>

namespace clcl::rewrite {
namespace {

class SideEditor {
public:
  SideEditor(const Side &side, const Reach &reach, const SideSetting &setting)
      : side_(side), survey_(side.survey), text_(side.source.text), setting_(setting),
        prefix_(setting.prefix), letter_(side_letters[setting.index]), reach_(reach) {}

  EditedSide edit() {
    rename_clashes();
    describe_call();
    place_locals();
    pass_items();
    for (const Span &marker : survey_.kernel_markers) cut(marker);
    const std::string resets = confine();
    for (std::size_t i = 0; i < reach_.needed.size(); ++i) {
      const Definition &definition = survey_.definitions[i];
      if (!reach_.needed[i]) {
        cut(definition.extent);
        continue;
      }
      for (const Edit &edit : make_linkable(survey_.functions[i], setting_.language_version))
        replacements_[edit.span] = edit.replacement;
      if (survey_.functions[i].kernel)
        replacements_.emplace(Span{definition.extent.offset, 0},
                              hoist_constants(i) + "__attribute__((always_inline)) ");
    }
    result_.text = take({0, text_.size()}) + resets;
    return std::move(result_);
  }

private:
  /// Every word of a clashing spelling changes, in all scopes, so that each still finds its own.
  /// An `#undef` would reach the other side too, so the name changes from there on.
  void rename_clashes() {
    std::map<std::string_view, std::size_t> starts;
    for (const std::string &name : survey_.file_scope_names) starts.emplace(name, 0);
    for (const std::string &name : survey_.builtin_names) starts.emplace(name, 0);
    const auto rename = [&](const Token &token) {
      const auto start = starts.find(token.text);
      if (start != starts.end() && token.span.offset >= start->second &&
          !survey_.builtin_words.contains(token.span) &&
          (setting_.other_words.contains(token.text) || is_used_by_entry(token.text) ||
           survey_.builtin_names.contains(token.text)))
        replacements_[token.span] = fmt::format("{}{}_{}", prefix_, letter_, token.text);
    };
    for (const Directive &directive : survey_.tokens.directives)
      if (directive.starts_with({"undef"}))
        starts.emplace(directive.tokens.back().text, directive.span.offset);
    for (const Directive &directive : survey_.tokens.directives) {
      if (directive.starts_with({"undef"})) rename(directive.tokens.back());
      std::ranges::for_each(directive.operands(), rename);
    }
    const std::set<std::size_t> attributes = survey_.tokens.attribute_names();
    for (const Token &token : survey_.tokens.code)
      if (!attributes.contains(token.span.offset)) rename(token);
  }

  std::string spelling(Span word) const {
    const auto found = replacements_.find(word);
    return found != replacements_.end() ? found->second : text_.substr(word.offset, word.length);
  }

  void describe_call() {
    const Definition &definition = survey_.definitions[side_.kernel];
    const auto &parameters = survey_.functions[side_.kernel].kernel->description.parameters;
    const Tokens &tokens = survey_.tokens;
    EntryCall &call = result_.call;
    call.function = spelling(definition.name);
    call.takes_item = reach_.takes_item[side_.kernel];
    call.synchronises = reach_.synchronises;
    call.uses_local_memory = reach_.uses_local_memory;
    std::size_t next = tokens.index_at(definition.parameter_list);
    for (std::size_t i = 0; i < parameters.size(); ++i, ++next) {
      const std::string &own = parameters[i].name;
      const std::string name =
          fmt::format("{}arg_{}_{}", prefix_, letter_, own.empty() ? std::to_string(i) : own);
      std::string declaration;
      for (const std::size_t end = tokens.item_end(next);; ++next) {
        const Span span = tokens.code[next].span;
        const bool is_name = span.offset == definition.parameter_names[i];
        const bool spaced = !declaration.empty() && tokens.code[next - 1].span.end() < span.offset;
        if (is_name) declaration.append(spaced || own.empty() ? " " : "").append(name);
        if (next == end) break;
        if (!is_name || own.empty()) declaration.append(spaced ? " " : "").append(spelling(span));
      }
      drop_restrict(next);
      call.parameters.push_back(declaration);
      call.arguments.push_back(name);
    }
  }

  /// From the parameter that ends at the token `end`. The fused kernel's own parameter makes the
  /// promise, and Oclgrind cannot run what inlining makes of it.
  void drop_restrict(std::size_t end) {
    const std::vector<Token> &code = survey_.tokens.code;
    for (std::size_t i = end - 1; code[i].is_word; --i)
      if (code[i].text == "restrict" || code[i].text == "__restrict" ||
          code[i].text == "__restrict__")
        replacements_[code[i].span] = "";
  }

  /// Each becomes a pointer to its slot, in place, since its type may be the kernel's own.
  void place_locals() {
    std::vector<const KernelVariable *> variables;
    for (std::size_t i = 0; i < reach_.needed.size(); ++i)
      for (const KernelVariable &variable : survey_.definitions[i].locals)
        if (reach_.needed[i]) variables.push_back(&variable);
    std::ranges::stable_sort(variables, std::greater{}, &KernelVariable::bytes);
    const Tokens &tokens = survey_.tokens;
    for (const KernelVariable *variable : variables) {
      respell(*variable, "(*" + spelling(variable->name) + ")");
      std::size_t end = tokens.item_end(tokens.index_at(variable->name.offset));
      while (tokens.code[end].text == ")") end = tokens.item_end(end + 1);
      replacements_.emplace(Span{tokens.code[end].span.offset, 0},
                            " = " + slot_address(result_.slots.size(), prefix_));
      result_.slots.push_back({variable->bytes, variable->alignment});
    }
  }

  void respell(const KernelVariable &variable, const std::string &text) {
    replacements_[variable.name] = text;
    for (const Span &use : variable.uses) replacements_[use] = text;
  }

  void pass_items() {
    const auto extend = [&](const Mention &mention, const std::string &last) {
      replacements_[mention.list_end] = (mention.list_is_empty ? "" : ", ") + last;
    };
    const auto extend_calls = [&](const std::vector<Call> &calls, const std::string &item) {
      for (const Call &call : calls)
        if (const auto *callee = std::get_if<std::size_t>(&call.callee);
            callee && reach_.takes_item[*callee])
          extend(call.mention, item);
    };
    // Outside a function, a call is never evaluated.
    extend_calls(survey_.outer_calls, "0");
    for (std::size_t i = 0; i < reach_.takes_item.size(); ++i) {
      if (!reach_.takes_item[i]) continue;
      for (const Mention &declaration : survey_.functions[i].declarations)
        extend(declaration, declare_item(prefix_));
      extend_calls(survey_.functions[i].calls, prefix_ + "item");
      for (const ExternalCall &call : survey_.definitions[i].external_calls) {
        if (!has_logical_version(call.name, call.arguments)) continue;
        result_.builtins.insert(call.name);
        replacements_[call.mention.name] = prefix_ + call.name;
        extend(call.mention, prefix_ + "item");
      }
    }
  }

  /// Returns the directives that have to follow this side's text.
  std::string confine() {
    Confinement confinement = confine_pragmas(survey_.tokens, survey_.bodies);
    if (confinement.leaking && setting_.index == 0)
      side_.refuse(*confinement.leaking, "this pragma would change the other kernel");
    for (const Edit &edit : confinement.edits) replacements_[edit.span] = edit.replacement;
    return std::move(confinement.resets);
  }

  /// Returns a kernel's `constant` variables as text for the file's scope.
  std::string hoist_constants(std::size_t index) {
    const Definition &definition = survey_.definitions[index];
    if (definition.constants.empty()) return "";
    for (const KernelVariable &variable : definition.constants)
      respell(variable, fmt::format("{}constant_{}{}_{}", prefix_, letter_, index,
                                    text_.substr(variable.name.offset, variable.name.length)));
    std::string text;
    for (const Span &statement : definition.constant_declarations) {
      text += take(statement) + "\n";
      cut(statement);
    }
    return text + fmt::format("#line {}\n", definition.first_line);
  }

  /// Returns the text of `span` with the edits inside it, and forgets those.
  std::string take(Span span) {
    std::vector<Edit> edits;
    auto edit = replacements_.lower_bound({span.offset, 0});
    while (edit != replacements_.end() && edit->first.offset < span.end()) {
      const auto &[place, text] = *edit;
      if (!span.contains(place)) {
        ++edit;
        continue;
      }
      edits.push_back({{place.offset - span.offset, place.length}, text});
      edit = replacements_.erase(edit);
    }
    return apply_edits(std::string_view(text_).substr(span.offset, span.length), std::move(edits));
  }

  /// Removes code, but not its lines and the directives that count beyond it.
  void cut(Span span) {
    std::string rest;
    std::size_t position = span.offset;
    const auto skip_to = [&](std::size_t end) {
      rest.append(std::count(text_.data() + position, text_.data() + end, '\n'), '\n');
      position = end;
    };
    for (const Directive &directive : survey_.tokens.directives_in(span))
      if (outlasts_function(directive)) {
        skip_to(directive.span.offset);
        rest += take(directive.span);
      }
    skip_to(span.end());
    take(span);
    replacements_[span] = std::move(rest);
  }

  const Side &side_;
  const FusionSurvey &survey_;
  const std::string &text_;
  const SideSetting &setting_;
  std::string prefix_;
  std::string_view letter_;
  const Reach &reach_;
  std::map<Span, std::string> replacements_;
  EditedSide result_;
};

} // namespace

EditedSide edit_side(const Side &side, const Reach &reach, const SideSetting &setting) {
  return SideEditor(side, reach, setting).edit();
}

} // namespace clcl::rewrite
