#include "rewrite/spread/host.hpp"

#include "rewrite/spread/fetches.hpp"

#include <array>
#include <clang/Basic/SourceManager.h>
#include <fmt/core.h>

namespace clcl::rewrite::spread {
namespace {

using namespace clang;

constexpr std::array direction_names{"ClclSpreadAlloc", "ClclSpreadTo", "ClclSpreadFrom",
                                     "ClclSpreadToFrom"};

std::string long_literal(StringRef text) {
  constexpr std::size_t longest = 90;
  std::string result;
  while (!text.empty()) {
    const StringRef piece = text.take_front(std::min(text.find('\n'), longest) + 1);
    result += "\n    " + string_literal(piece);
    text = text.drop_front(piece.size());
  }
  return result;
}

std::string place_of(const ASTContext &context, const Directive &directive) {
  const PresumedLoc place = context.getSourceManager().getPresumedLoc(directive.location);
  return fmt::format("{}, {}", string_literal(place.getFilename()), place.getLine());
}

std::string device_list(const Directive &directive) {
  if (directive.devices.empty()) return "0, 0";
  return fmt::format("(const int[]){{{}}}, {}", llvm::join(directive.devices, ", "),
                     directive.devices.size());
}

bool has_extent(QualType type) { return type->isArrayType() && !type->isIncompleteType(); }

std::string delimiters(std::string_view start, std::string_view size) {
  return fmt::format("    const long omp_spread_start = {};\n    const long omp_spread_size = {};\n"
                     "    (void)omp_spread_start, (void)omp_spread_size;\n",
                     start, size);
}

/// The chunks' ranges of the loop variable tile the loop's range, whatever the step.
std::string chunk_delimiters() {
  return "    const long clcl_from = clcl_start + clcl_first * clcl_step;\n"
         "    const long clcl_values = (long)(clcl_first + clcl_size < clcl_count\n"
         "      ? (unsigned long)clcl_size * clcl_stride\n"
         "      : clcl_room + 1 - (unsigned long)clcl_first * clcl_stride);\n" +
         delimiters("clcl_step < 0 ? clcl_from + 1 - clcl_values : clcl_from", "clcl_values");
}

/// The least and the greatest value of an integer type, as `unsigned long` literals.
std::pair<std::string, std::string> limits_of(const ASTContext &context, QualType type) {
  const std::uint64_t greatest = ~0UL >> (64 - std::min(context.getIntWidth(type), 64U));
  const bool is_signed = type->isSignedIntegerOrEnumerationType();
  return {fmt::format("{:#x}UL", is_signed ? ~(greatest / 2) : 0),
          fmt::format("{:#x}UL", is_signed ? greatest / 2 : greatest)};
}

/// `expression` if none of the pointers on the path is null, and else 0.
std::string unless_null(const Path &path, const std::string &expression) {
  std::string test;
  for (const std::string &pointer : path.pointers)
    test += (test.empty() ? "" : " && ") +
            (pointer == path.root->getName() ? pointer
                                             : fmt::format("({}, {})", fetch_of(pointer), pointer));
  return test.empty() ? expression : fmt::format("({} ? {} : 0)", test, expression);
}

} // namespace

std::string HostWriter::type_name(QualType type) const {
  if (const auto *enumeration = type->getAs<EnumType>())
    type = enumeration->getDecl()->getIntegerType();
  return type->isBooleanType() ? "_Bool"
                               : type.getCanonicalType().getUnqualifiedType().getAsString();
}

std::int64_t HostWriter::size_of(QualType type) const {
  return context_.getTypeSizeInChars(type).getQuantity();
}

std::string HostWriter::description(const Directive &directive, const Kernel &kernel) const {
  // An object whose address is taken is read late, when the program may have changed it.
  const bool nowait =
      directive.nowait && llvm::none_of(kernel.captures, [](const Capture &capture) {
        return capture.kind == CaptureKind::Object;
      });
  return fmt::format("  static const ClclSpreadLoop clcl_loop = {{{},{},{},\n"
                     "    0, \"{}\", ClclSpread{}, {} | {}}};",
                     place_of(context_, directive), long_literal(kernel.source),
                     long_literal(kernel.metadata), kernel.name, directive.schedule,
                     nowait ? "ClclSpreadNowait" : "0",
                     directive.depends.empty() ? "0" : "ClclSpreadDepend");
}

Wrapper HostWriter::stretches(const Loop &loop) const {
  const std::string first = written_text(context_, *loop.first);
  const std::string bound = written_text(context_, *loop.bound);
  // A pointer counts elements from its first value.
  const bool pointer = loop.variable->getType()->isPointerType();
  const QualType own = pointer ? context_.LongTy : loop.variable->getType();
  const QualType compared = pointer ? context_.LongTy : loop.bound->getType();
  std::string text =
      pointer ? fmt::format("  __typeof__(&*({0})) const clcl_base = {0};\n", first) : "";
  text += fmt::format("  {0} clcl_at = ({0})({1});\n  const {2} clcl_bound = ({2})(({3}){4});\n"
                      "  const long clcl_step = {5};\n",
                      type_name(own), pointer ? "0" : first, type_name(compared), bound,
                      pointer ? " - clcl_base" : "", loop.step);
  const std::string goes_on = fmt::format("({})clcl_at {} clcl_bound", type_name(compared),
                                          BinaryOperator::getOpcodeStr(loop.test).str());

  // The variable goes on up to `high` or down to `low`, modulo the width in which it is compared.
  const auto [least, greatest] = limits_of(context_, own);
  auto [low, high] = limits_of(context_, compared);
  const std::string mask = fmt::format("({} - {})", high, low);
  const bool inclusive = loop.test == BO_LE || loop.test == BO_GE;
  if (loop.test != BO_LT && loop.test != BO_LE)
    low = inclusive ? "(unsigned long)clcl_bound" : "((unsigned long)clcl_bound + 1)";
  if (loop.test != BO_GT && loop.test != BO_GE)
    high = inclusive ? "(unsigned long)clcl_bound" : "((unsigned long)clcl_bound - 1)";
  text += fmt::format(
      "  const unsigned long clcl_stride = clcl_step < 0 ? -(unsigned long)clcl_step\n"
      "                                                  : (unsigned long)clcl_step;\n"
      "  do {{\n  const long clcl_start = (long)clcl_at;\n"
      "  const unsigned long clcl_to_wrap = clcl_step < 0 ? {0} - {1} : {2} - {0};\n"
      "  const unsigned long clcl_to_end = (clcl_step < 0 ? {0} - {3} : {4} - {0}) & {5};\n"
      "  const unsigned long clcl_room = clcl_to_wrap < clcl_to_end ? clcl_to_wrap : clcl_to_end;\n"
      "  const long clcl_count = {6} ? (long)(clcl_stride ? clcl_room / clcl_stride : 0) + 1 : "
      "0;\n",
      "(unsigned long)clcl_start", least, greatest, low, high, mask, goes_on);

  std::string end = fmt::format("  clcl_at = ({})((unsigned long)clcl_start + (unsigned long)"
                                "clcl_count * (unsigned long)clcl_step);\n  }} while ({});\n",
                                type_name(own), goes_on);
  if (!loop.declares_variable)
    end += fmt::format("  {} = {}clcl_at;\n", loop.variable->getNameAsString(),
                       pointer ? "clcl_base + " : "");
  return {text, end};
}

std::pair<std::string, std::string> HostWriter::fetches(const Directive &directive,
                                                        std::vector<const Expr *> once) const {
  std::vector<const Expr *> of_sections;
  const auto add = [](std::vector<const Expr *> &to, std::initializer_list<const Operand *> some) {
    for (const Operand *operand : some)
      if (operand) to.push_back(operand->tree);
  };
  add(once, {directive.chunk});
  for (const Operand *device : directive.device_numbers) add(once, {device});
  if (directive.range) add(once, {directive.range->lower, directive.range->length});
  for (const Section &section : directive.maps) {
    if (directive.kind == DirectiveKind::Data && section.base->tree->getType()->isPointerType())
      add(once, {section.base});
    for (const Dimension &dimension : section.dimensions)
      add(of_sections, {dimension.lower, dimension.length});
  }
  std::pair<std::string, std::string> texts;
  for (const auto &[list, text] :
       {std::tie(once, texts.first), std::tie(of_sections, texts.second)})
    for (const Expr *expression : list) {
      const std::optional<std::string> some = expression ? fetches_for(context_, *expression) : "";
      if (!some) return {" clcl_spread_fetch(0, ~0UL);", ""};
      text += *some;
    }
  return texts;
}

std::string HostWriter::address(const Capture &capture) {
  const bool decays = capture.type->isArrayType() || capture.type->isPointerType();
  std::string text = fmt::format("(const void *){}{}", decays ? "" : "&", capture.path.text);
  if (capture.type->isPointerType() && capture.path.root && capture.path.has_address &&
      capture.path.text != capture.path.root->getName())
    text = fmt::format("({}, {})", fetch_of(capture.path.text), text);
  text = unless_null(capture.path, text);
  if (!capture.remote) return text;
  const std::string name = fmt::format("clcl_global{}", ++names_);
  file_.before += fmt::format("static const void *{}(void);\n", name);
  file_.after += fmt::format("static const void *{}(void) {{ return {}; }}\n", name, text);
  return name + "()";
}

std::string HostWriter::value(const Capture &capture) {
  const bool is_address = capture.kind == CaptureKind::Address;
  const QualType type = is_address ? context_.LongTy : capture.type;
  const auto copy_of = [&](const std::string &text) {
    return fmt::format("&({0}){{({0})({1})}}", type_name(type), text);
  };
  const bool in_place = capture.path.root && (capture.path.has_address || capture.remote);
  return fmt::format("  clcl_spread_value(clcl_spread, {}, {});\n",
                     is_address ? copy_of(address(capture))
                     : in_place || type->isRecordType()
                         ? address(capture)
                         : copy_of(unless_null(capture.path, capture.path.text)),
                     size_of(type));
}

/// The lower bound and the length of the elements from a section's first to its last.
std::string HostWriter::bounds(const Section &section) const {
  const Expr &base = *section.base->tree;
  QualType type = base.getType();
  const std::int64_t unit = size_of(element_type(context_, type));
  std::string row = "(" + section.base->text + ")";
  if (section.dimensions.empty()) return fmt::format("0, (long)(sizeof {} / {})", row, unit);
  std::vector<std::string> lower;
  std::vector<std::string> length;
  std::string stride;
  for (const Dimension &dimension : section.dimensions) {
    if (!(lower.empty() || type->isArrayType()))
      throw Refusal(base.getExprLoc(), "this section has more dimensions than the array");
    if (!dimension.length && !dimension.single && !has_extent(type))
      throw Refusal(base.getExprLoc(), "this section needs a length: the array's is not known");
    const std::string first = dimension.lower ? "(long)(" + dimension.lower->text + ")" : "0";
    const std::string count =
        dimension.single   ? "1"
        : dimension.length ? "(long)(" + dimension.length->text + ")"
                           : fmt::format("(long)(sizeof {0} / sizeof {0}[0]) - {1}", row, first);
    row += "[0]";
    type = row_type(context_, type);
    stride = type->isArrayType() ? fmt::format(" * (long)(sizeof {} / {})", row, unit) : "";
    lower.push_back(first + stride);
    length.push_back(&dimension == &section.dimensions.back()
                         ? fmt::format("({}){}", count, stride)
                         : fmt::format("({} - 1){}", count, stride));
  }
  return llvm::join(lower, " + ") + ", " + llvm::join(length, " + ");
}

std::string HostWriter::array(const Directive &directive, const Capture &capture, std::size_t index,
                              std::string &sections) {
  const bool object = capture.kind == CaptureKind::Object;
  const std::int64_t unit = size_of(object ? capture.type : element_type(context_, capture.type));
  const auto names_it = [&](const Section &section) {
    return !object && path_of(*section.base->tree, true) == capture.path;
  };
  std::optional<unsigned> direction;
  std::vector<std::string> ranges;
  for (const Section &section : llvm::make_filter_range(directive.maps, names_it)) {
    direction = direction.value_or(Alloc) | section.direction;
    if (!section.dimensions.empty()) ranges.push_back(bounds(section));
  }
  const bool inferred = ranges.empty();
  if (object) ranges.emplace_back("0, 1");
  // Before C had flexible array members, they were declared with one element.
  const bool flexible =
      capture.path.open_ended && has_extent(capture.type) &&
      size_of(capture.type) <= size_of(context_.getAsArrayType(capture.type)->getElementType());
  if (ranges.empty() && has_extent(capture.type) && capture.path.root && !flexible)
    ranges.push_back(capture.remote
                         ? fmt::format("0, {}", size_of(capture.type) / unit)
                         : fmt::format("0, (long)(sizeof {} / {})", capture.path.text, unit));
  for (const std::string &range : ranges)
    sections += fmt::format("    clcl_spread_section(clcl_spread, {}, {});\n", index, range);
  return fmt::format(
      "  clcl_spread_array(clcl_spread, {}, {}, {}, {}{}{});\n", string_literal(capture.path.text),
      address(capture), unit, direction_names.at(direction.value_or(capture.written ? ToFrom : To)),
      inferred ? " | ClclSpreadInfer" : "",
      inferred && !object && capture.path.open_ended ? " | ClclSpreadOpenEnded" : "");
}

Wrapper HostWriter::loop(const Directive &directive, const Loop &loop, const Kernel &kernel) {
  std::string text = "{\n" + description(directive, kernel) + "\n";
  const auto is_dependent = [](const Directive &d) { return d.kind == DirectiveKind::Dependent; };
  if (!directive.depends.empty() && llvm::any_of(unit_.directives, is_dependent))
    text += "#ifdef _OPENMP\n#pragma omp taskwait\n#endif\n";
  auto [first_fetches, sections] = fetches(directive, {loop.first, loop.bound, loop.amount});
  const Wrapper stretch = stretches(loop);
  text +=
      first_fetches + line_marker(context_.getSourceManager(), directive.location) + stretch.before;
  text += "  long clcl_first, clcl_size;\n  ClclSpread *clcl_spread;\n";
  for (const Capture &capture : kernel.captures) {
    if (capture.remote || !capture.path.root || capture.kind != CaptureKind::Array) continue;
    const QualType row = row_type(context_, capture.type);
    if (!row->isVoidType() && !row->isVariablyModifiedType())
      text += fmt::format("  __extension__ _Static_assert(sizeof {}[0] == {}, \"clcl-rewrite saw "
                          "another type; give it the same flags\");\n",
                          capture.path.text, size_of(row));
  }
  text += fmt::format("  clcl_spread = clcl_spread_begin(&clcl_loop, clcl_count, {}, {}, {});\n"
                      "  clcl_spread_value(clcl_spread, &clcl_start, sizeof clcl_start);\n"
                      "  clcl_spread_value(clcl_spread, &clcl_step, sizeof clcl_step);\n",
                      device_list(directive),
                      directive.chunk ? "(long)(" + directive.chunk->text + ")" : "0",
                      directive.cut ? directive.cut->text : "0");
  std::size_t arrays = 0;
  for (const Capture &capture : kernel.captures)
    text += capture.is_mapped() ? array(directive, capture, arrays++, sections) : value(capture);
  text += fmt::format("  while (clcl_spread_next(clcl_spread, &clcl_first, &clcl_size)) {{\n{}{}"
                      "  }}\n  clcl_spread_end(clcl_spread);\n",
                      chunk_delimiters(), sections);
  return {text + stretch.after + "  if (0) {", " } }"};
}

Wrapper HostWriter::data_region(const Directive &directive) {
  if (const Stmt *exit = find_exit(*directive.statement, false))
    throw Refusal(exit->getBeginLoc(), "cannot jump out of 'target data spread'");
  const std::string region = fmt::format("clcl_region{}", ++names_);
  const auto [first_fetches, section_fetches] = fetches(directive, {});
  std::string text =
      fmt::format("{{{}\n  ClclSpreadRegion *const {} = clcl_spread_enter({}, {});\n  {{\n",
                  first_fetches, region, place_of(context_, directive), device_list(directive));
  if (directive.range)
    text += delimiters(directive.range->lower->text, directive.range->length->text);
  text += section_fetches;
  for (const Section &section : directive.maps) {
    const QualType type = section.base->tree->getType();
    if (!type->isArrayType() && !type->isPointerType()) continue;
    if (section.dimensions.empty() && !has_extent(type))
      throw Refusal(section.base->tree->getExprLoc(),
                    "a data region needs a section of this array, as in 'a[0:n]'");
    text += fmt::format("    clcl_spread_map({}, {}, (const void *)({}), {}, {}, {});\n", region,
                        string_literal(section.base->text), section.base->text,
                        size_of(element_type(context_, type)), bounds(section),
                        direction_names.at(section.direction));
  }
  return {text + "  }\n  {", fmt::format(" }} clcl_spread_leave({}); }}", region)};
}

} // namespace clcl::rewrite::spread
