#include "rewrite/fuse/fuse.hpp"

#include "frontend/errors.hpp"
#include "frontend/parse.hpp"
#include "metadata/digest.hpp"
#include "metadata/trailer.hpp"
#include "rewrite/fuse/side.hpp"

#include <algorithm>
#include <fmt/format.h>

namespace clcl::rewrite {
namespace {

using Pair = std::array<FusionInput, 2>;

[[noreturn]] void refuse_pair(const Pair &kernels, std::string_view why) {
  throw frontend::UsageError(
      fmt::format("cannot fuse '{}' and '{}': {}", kernels[0].kernel, kernels[1].kernel, why));
}

/// The options for the fused text: the later language, and the same arithmetic as before.
frontend::Options common_options(const Pair &kernels) {
  for (std::size_t i = 0; i < kernels.size(); ++i)
    if (const auto option = option_only_in(kernels[i].options, kernels[1 - i].options))
      refuse_pair(kernels, fmt::format("only the {} is built with {}", i == 0 ? "first" : "second",
                                       *option));
  const bool second = kernels[1].options.language_version > kernels[0].options.language_version;
  frontend::Options options = kernels[second ? 1 : 0].options;
  options.clang_flags = {"-w"};
  return options;
}

Side read_side(const frontend::Preprocessed &source, const FusionInput &input) {
  Side side{source};
  side.survey = survey_for_fusion(frontend::parse(source, input.options), source.text);
  std::vector<std::string_view> names;
  for (const Function &function : side.survey.functions) {
    if (function.kernel && function.name == input.kernel) return side;
    if (function.kernel) names.push_back(function.name);
    ++side.kernel;
  }
  throw frontend::UsageError(
      fmt::format("'{}' defines no kernel '{}'; it has {}", input.source.name, input.kernel,
                  names.empty() ? "none" : fmt::to_string(fmt::join(names, ", "))));
}

std::set<std::string_view> words_of(const Side &side) {
  std::set<std::string_view> words;
  for (const Token &token : side.survey.tokens.code)
    if (token.is_word) words.insert(token.text);
  return words;
}

std::vector<LocalSlot> share_slots(const std::array<EditedSide, 2> &sides) {
  std::vector<LocalSlot> slots(std::max(sides[0].slots.size(), sides[1].slots.size()));
  for (const EditedSide &side : sides)
    for (std::size_t i = 0; i < side.slots.size(); ++i)
      slots[i] = {std::max(slots[i].bytes, side.slots[i].bytes),
                  std::max(slots[i].alignment, side.slots[i].alignment)};
  return slots;
}

void describe_part(const FusionInput &input, const Side &side, const Reach &reach,
                   metadata::FusedPart &part, metadata::Fusion &fusion) {
  constexpr std::uint64_t range_alignment = 32;
  const KernelEntry &kernel = *side.survey.functions[side.kernel].kernel;
  part = {input.kernel,
          metadata::digest(metadata::digested_text(input.source.text)),
          frontend::build_options(input.options),
          kernel.description.parameters,
          kernel.description.required_local_size,
          reach.synchronises,
          reach.returns_before_barrier,
          reach.prints};
  fusion.parameter_bytes +=
      (kernel.argument_bytes + range_alignment - 1) / range_alignment * range_alignment;
  for (const metadata::DeviceMacro &macro : side.source.device_macros)
    if (std::ranges::none_of(fusion.device_macros, [&](const metadata::DeviceMacro &other) {
          return other.name == macro.name && other.value == macro.value;
        }))
      fusion.device_macros.push_back(macro);
}

/// Refuses what is already known to fail at every launch.
void check_demands(const Pair &kernels, const metadata::Fusion &fusion,
                   const metadata::DeviceLimits &limits) {
  if (const auto excess = find_excess(fusion, fusion.local_bytes, limits))
    refuse_pair(kernels, *excess);
  std::array<std::uint64_t, 2> sizes{};
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const auto &required = fusion.parts[i].required_local_size;
    if (!required) return;
    sizes[i] = (*required)[0] * (*required)[1] * (*required)[2];
  }
  if (const auto conflict = find_size_conflict(fusion, sizes)) refuse_pair(kernels, *conflict);
}

/// Text of an earlier language version need not be valid in a later one.
void check_compiles(const Pair &kernels, const std::string &text,
                    const frontend::Options &options) {
  try {
    frontend::parse(frontend::preprocess({"<fused>", text}, options), options);
  } catch (const frontend::SourceError &) {
    refuse_pair(kernels, fmt::format("they do not compile as one program with {}",
                                     frontend::language_option(options)));
  }
}

} // namespace

FusedProgram fuse(const Pair &kernels, const metadata::DeviceLimits &limits,
                  frontend::Inputs &inputs) {
  const frontend::Options options = common_options(kernels);
  const frontend::Preprocessed first = frontend::preprocess(kernels[0].source, kernels[0].options);
  const frontend::Preprocessed second = frontend::preprocess(kernels[1].source, kernels[1].options);
  const std::array sides{read_side(first, kernels[0]), read_side(second, kernels[1])};
  const std::array words{words_of(sides[0]), words_of(sides[1])};
  std::set<std::string_view> all_words = words[0];
  all_words.insert(words[1].begin(), words[1].end());
  const std::string prefix = unused_prefix(all_words);

  FusedProgram result;
  metadata::Fusion &fusion = result.metadata;
  std::array<EditedSide, 2> edited;
  std::set<std::string> builtins;
  for (std::size_t i = 0; i < sides.size(); ++i) {
    const Reach reach = follow_calls(sides[i]);
    edited[i] = edit_side(sides[i], reach, {i, prefix, words[1 - i], options.language_version});
    describe_part(kernels[i], sides[i], reach, fusion.parts[i], fusion);
    builtins.merge(edited[i].builtins);
    const frontend::Inputs &own = *sides[i].source.inputs;
    inputs.read.insert(own.read.begin(), own.read.end());
    inputs.absent.insert(own.absent.begin(), own.absent.end());
  }
  const std::vector<LocalSlot> slots = share_slots(edited);
  for (const LocalSlot &slot : slots) fusion.local_bytes += slot.bytes;
  fusion.parameter_bytes += added_parameter_bytes;
  fusion.kernel = prefix + "fused";
  fusion.build_options = frontend::build_options(options);
  check_demands(kernels, fusion, limits);

  result.source = fmt::format("// Written by clcl-rewrite. {} runs {} and {} in one launch.\n",
                              fusion.kernel, kernels[0].kernel, kernels[1].kernel) +
                  define_logical_items(builtins, slots.size(), prefix, options.language_version) +
                  edited[0].text + edited[1].text + "#line 1 \"<fused>\"\n" +
                  define_entry({edited[0].call, edited[1].call}, slots, prefix);
  fusion.source_digest = metadata::digest(result.source);
  check_compiles(kernels, result.source, options);
  return result;
}

} // namespace clcl::rewrite
