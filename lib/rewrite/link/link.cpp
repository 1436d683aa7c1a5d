#include "rewrite/link/link.hpp"

#include "frontend/macros.hpp"
#include "frontend/parse.hpp"
#include "rewrite/link/meanings.hpp"

#include <algorithm>
#include <deque>
#include <fmt/core.h>

namespace clcl::rewrite {
namespace {

/// The options for the joined text, which is preprocessed and has given its warnings.
frontend::Options joint_options(std::span<const LinkInput> units) {
  frontend::Options joint = units[0].options;
  for (const auto &[source, options] : units) {
    std::optional<std::string> option = option_only_in(joint, options);
    if (!option) option = option_only_in(options, joint);
    if (options.language_version != joint.language_version) option = language_option(options);
    if (option) refuse_link(fmt::format("only some of them are compiled with {}", *option));
    if (defined_device_macros(options) != defined_device_macros(joint))
      refuse_link("they are compiled for different devices");
    std::erase_if(joint.driver_options, [&own = options.driver_options](const std::string &word) {
      return std::ranges::count(own, word) == 0;
    });
  }
  std::erase_if(joint.clang_flags,
                [](const std::string &flag) { return !flag.starts_with("-cl-"); });
  joint.clang_flags.emplace_back("-w");
  joint.headers.clear();
  return joint;
}

/// Before OpenCL C 1.2, enabling `cl_khr_fp64` changes the type of `1.0`. So it has to hold in all
/// the code or in none of it.
void check_doubles(std::span<const UnitSurvey> units) {
  std::size_t mentions = 0, from_the_start = 0;
  bool disabled = false;
  for (const UnitSurvey &unit : units) {
    bool early = unit.tokens.code.empty();
    for (const Directive &directive : unit.tokens.directives) {
      const bool doubles = directive.starts_with({"pragma", "OPENCL", "EXTENSION", "cl_khr_fp64"});
      if (!doubles && !directive.starts_with({"pragma", "OPENCL", "EXTENSION", "all"})) continue;
      mentions += doubles ? 1 : 0;
      disabled = disabled || directive.tokens.back().text == "disable";
      early = early || (doubles && unit.tokens.index_at(directive.span.offset) == 0);
    }
    from_the_start += early ? 1 : 0;
  }
  if (mentions != 0 && (disabled || from_the_start != units.size()))
    refuse_link("only part of their code enables cl_khr_fp64");
}

/// Gives one unit the names that were chosen, and drops the types that an earlier one defines.
class UnitEditor {
public:
  UnitEditor(const UnitSurvey &unit, const UnitNames &names)
      : unit_(unit), code_(unit.tokens.code), names_(names) {}

  std::vector<Edit> edit() {
    rename_words();
    for (const Edit &edit : unit_.function_names) replacements_[edit.span] = edit.replacement;
    for (const Directive &directive : unit_.tokens.directives) {
      if (directive.starts_with({"undef"})) replacements_[directive.span] = "";
      for (const Token &token : directive.operands()) rename_symbol(token);
    }
    // An enclosing definition comes last, and so has the last word on the tokens of an inner one.
    std::multimap<std::size_t, std::size_t> by_end;
    for (std::size_t i = 0; i < unit_.tags.size(); ++i)
      if (unit_.tags[i].definition) by_end.emplace(unit_.tags[i].definition->end(), i);
    for (const auto &[end, index] : by_end) share(unit_.tags[index], names_.tags[index]);

    std::vector<Edit> edits;
    edits.reserve(replacements_.size());
    for (auto &[span, text] : replacements_) edits.push_back({span, std::move(text)});
    return edits;
  }

private:
  /// Local names change along with those at file scope, so that each use still finds its own. A
  /// word that is taken for the wrong kind of name leaves an error, never another meaning.
  void rename_words() {
    std::map<std::string_view, std::string_view> tags;
    for (std::size_t i = 0; i < unit_.tags.size(); ++i)
      tags.emplace(unit_.tags[i].name, names_.tags[i].name);
    const std::set<std::size_t> attributes = unit_.tokens.attribute_names();
    std::size_t tag_position = SIZE_MAX;
    for (std::size_t i = 0; i < code_.size(); ++i) {
      const Token &token = code_[i];
      if (token.text == "struct" || token.text == "union" || token.text == "enum") {
        tag_position = unit_.tokens.skip_attributes(i + 1);
      } else if (i == tag_position) {
        if (const auto found = tags.find(token.text); found != tags.end())
          replace(token, found->second);
      } else if (!attributes.contains(token.span.offset) &&
                 !unit_.members.contains(token.span.offset) &&
                 (i == 0 || (code_[i - 1].text != "." && code_[i - 1].text != "->"))) {
        rename_symbol(token);
      }
    }
  }

  void rename_symbol(const Token &token) {
    if (!token.is_word) return;
    const auto mention = unit_.mentions.find(token.span.offset);
    if (mention != unit_.mentions.end() && unit_.symbols[mention->second].name == token.text)
      return replace(token, names_.symbols[mention->second]);
    const auto declared = unit_.scope.find(token.text);
    if (declared != unit_.scope.end() && token.span.offset >= declared->second.first)
      replace(token, names_.symbols[declared->second.second]);
  }

  void replace(const Token &token, std::string_view name) {
    if (name != token.text) replacements_[token.span] = name;
  }

  /// A repeated definition shrinks to `struct NAME`, and the first one gets that name.
  void share(const Tag &tag, const UnitNames::TagName &chosen) {
    const std::size_t keyword = unit_.tokens.index_at(tag.definition->offset);
    if (chosen.repeated) {
      const std::size_t end =
          unit_.tokens.skip_attributes(unit_.tokens.index_at(tag.definition->end()));
      for (std::size_t i = keyword + 1; i < end; ++i) replacements_[code_[i].span] = "";
      replacements_[code_[keyword].span] = fmt::format("{} {} ", code_[keyword].text, chosen.name);
    } else if (tag.name.empty() && !chosen.name.empty()) {
      const Token &next = code_[unit_.tokens.skip_attributes(keyword + 1)];
      replacements_[next.span] = fmt::format(" {} {}", chosen.name, next.text);
    }
  }

  const UnitSurvey &unit_;
  const std::vector<Token> &code_;
  const UnitNames &names_;
  std::map<Span, std::string> replacements_;
};

Confinement confine_unit(const frontend::Preprocessed &source, const UnitSurvey &unit) {
  const auto refuse_at = [&](const std::optional<Span> &place, std::string_view why) {
    if (place)
      reject_source(source, place->offset, fmt::format("cannot join the sources: {}", why));
  };
  Confinement confinement = confine_pragmas(unit.tokens, unit.bodies);
  refuse_at(confinement.leaking, "this pragma would change the others");
  refuse_at(confinement.unknown, "this pragma may change the others");
  refuse_at(unit.alias, "this declaration stands for a symbol of another name");
  return confinement;
}

std::string link_prefix(std::span<const UnitSurvey> units) {
  std::set<std::string_view> words;
  for (const UnitSurvey &unit : units)
    for (const Token &token : unit.tokens.code)
      if (token.text.starts_with("clcl")) words.insert(token.text);
  return unused_prefix(words);
}

/// Undoes what renaming did to the names and types of parameters.
void restore_parameters(std::span<const UnitSurvey> units, metadata::Program &program) {
  std::map<std::string_view, const metadata::Kernel *> written;
  for (const UnitSurvey &unit : units)
    for (const metadata::Kernel &kernel : unit.kernels) written[kernel.name] = &kernel;
  for (metadata::Kernel &kernel : program.kernels)
    for (std::size_t i = 0; const auto &original : written.at(kernel.name)->parameters) {
      metadata::Parameter &parameter = kernel.parameters.at(i++);
      parameter.name = original.name;
      parameter.type = original.type;
    }
}

} // namespace

SplitProgram link(std::span<const LinkInput> units, frontend::Inputs &inputs) {
  const frontend::Options options = joint_options(units);
  std::deque<std::string> texts;
  std::vector<UnitSurvey> surveys;
  std::vector<Confinement> confinements;
  std::map<std::string, std::optional<std::string>> device_macros;
  metadata::Identifiers identifiers;
  for (const LinkInput &unit : units) {
    const frontend::Preprocessed source = preprocess(unit.source, unit.options);
    surveys.push_back(
        survey_for_link(parse(source, unit.options), texts.emplace_back(source.text)));
    confinements.push_back(confine_unit(source, surveys.back()));
    for (const auto &[name, value] : source.device_macros) device_macros[name] = value;
    for (const auto &[name, definition] : source.identifiers)
      if (const auto known = identifiers.emplace(name, definition).first;
          known->second != definition)
        known->second = " (differently in the linked sources)";
    inputs.read.merge(source.inputs->read);
    inputs.absent.merge(source.inputs->absent);
  }
  if (options.language_version < 120) check_doubles(surveys);

  const std::vector<UnitNames> names = assign_names(surveys, link_prefix(surveys));
  std::string joined;
  for (std::size_t i = 0; i < units.size(); ++i) {
    std::vector<Edit> edits = UnitEditor(surveys[i], names[i]).edit();
    edits.insert(edits.end(), confinements[i].edits.begin(), confinements[i].edits.end());
    joined += apply_edits(texts[i], std::move(edits)) + confinements[i].resets;
  }

  SplitProgram program = split(frontend::preprocess({"<linked>", joined}, options), options);
  restore_parameters(surveys, program.metadata);
  program.identifiers = std::move(identifiers);
  program.metadata.device_macros.clear();
  for (const auto &[name, value] : device_macros)
    program.metadata.device_macros.push_back({name, value});
  return program;
}

} // namespace clcl::rewrite
