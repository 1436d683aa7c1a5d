#include "rewrite/spread/host.hpp"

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
std::string chunk_delimiters(const Loop &loop) {
  const std::string from = "(long)clcl_lower + clcl_first * clcl_step";
  const std::string to = fmt::format(
      "(clcl_first + clcl_size < clcl_count ? {} + clcl_size * clcl_step : (long)clcl_bound{})",
      from,
      !loop.includes_bound ? ""
      : loop.ascends       ? " + 1"
                           : " - 1");
  return loop.ascends ? delimiters(from, to + " - omp_spread_start")
                      : delimiters(to + " + 1", from + " + 1 - omp_spread_start");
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

std::string HostWriter::iterations(const Loop &loop) const {
  const std::string first = written_text(context_, *loop.first);
  const std::string bound = written_text(context_, *loop.bound);
  const bool pointer = loop.variable->getType()->isPointerType();
  const std::string compared = pointer ? "long" : type_name(loop.bound->getType());
  std::string text =
      pointer ? fmt::format("  __typeof__(&*({0})) const clcl_base = {0};\n"
                            "  const long clcl_lower = 0, clcl_bound = ({1}) - clcl_base;\n",
                            first, bound)
              : fmt::format("  const {0} clcl_lower = ({0})({1});\n"
                            "  const {2} clcl_bound = ({2})({3});\n",
                            type_name(loop.variable->getType()), first, compared, bound);
  std::string low = fmt::format("({})clcl_lower", compared);
  std::string high = "clcl_bound";
  if (!loop.ascends) std::swap(low, high);
  return text + fmt::format("  const long clcl_start = (long)clcl_lower, clcl_step = {0};\n"
                            "  const long clcl_count = {1} <{3} {2} && {5}clcl_step > 0\n"
                            "    ? (long)(((unsigned long){2} - (unsigned long){1}{4}) /\n"
                            "             (unsigned long){5}clcl_step) + 1 : 0;\n",
                            loop.step, low, high, loop.includes_bound ? "=" : "",
                            loop.includes_bound ? "" : " - 1", loop.ascends ? "" : "-");
}

std::string HostWriter::address(const Capture &capture) {
  std::string text = fmt::format("(const void *){}{}",
                                 capture.kind == CaptureKind::Array ? "" : "&", capture.path.text);
  if (!capture.remote) return text;
  const std::string name = fmt::format("clcl_global{}", ++names_);
  file_.before += fmt::format("static const void *{}(void);\n", name);
  file_.after += fmt::format("static const void *{}(void) {{ return {}; }}\n", name, text);
  return name + "()";
}

std::string HostWriter::value(const Capture &capture) {
  // A scalar may be a register or a bit-field.
  return fmt::format(
      "  clcl_spread_value(clcl_spread, {}, {});\n",
      capture.remote || capture.type->isRecordType()
          ? address(capture)
          : fmt::format("&({0}){{({0})({1})}}", type_name(capture.type), capture.path.text),
      size_of(capture.type));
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
  // The whole of an array does where the footprints may be unbounded, or exceed it.
  if (object) ranges.emplace_back("0, 1");
  if (ranges.empty() && !capture.affine && has_extent(capture.type))
    ranges.push_back(capture.remote
                         ? fmt::format("0, {}", size_of(capture.type) / unit)
                         : fmt::format("0, (long)(sizeof {} / {})", capture.path.text, unit));
  for (const std::string &range : ranges)
    sections += fmt::format("    clcl_spread_section(clcl_spread, {}, {});\n", index, range);
  return fmt::format("  clcl_spread_array(clcl_spread, {}, {}, {}, {}{});\n",
                     string_literal(capture.path.text), address(capture), unit,
                     direction_names.at(direction.value_or(capture.written ? ToFrom : To)),
                     ranges.empty() ? " | ClclSpreadInfer" : "");
}

Wrapper HostWriter::loop(const Directive &directive, const Loop &loop, const Kernel &kernel) {
  std::string text = "{\n" + description(directive, kernel) +
                     line_marker(context_.getSourceManager(), directive.location) +
                     iterations(loop);
  text += "  long clcl_first, clcl_size;\n  ClclSpread *clcl_spread;\n";
  for (const Capture &capture : kernel.captures) {
    if (capture.remote || !capture.path.root || capture.kind != CaptureKind::Array) continue;
    const QualType row = row_type(context_, capture.type);
    if (!row->isVoidType() && !row->isVariablyModifiedType())
      text += fmt::format("  __extension__ _Static_assert(sizeof {}[0] == {}, \"clcl-rewrite saw "
                          "another type; give it the same flags\");\n",
                          capture.path.text, size_of(row));
  }
  const auto is_dependent = [](const Directive &d) { return d.kind == DirectiveKind::Dependent; };
  if (!directive.depends.empty() && llvm::any_of(unit_.directives, is_dependent))
    text += "#ifdef _OPENMP\n#pragma omp taskwait\n#endif\n";
  text += fmt::format("  clcl_spread = clcl_spread_begin(&clcl_loop, clcl_count, {}, {}, {});\n"
                      "  clcl_spread_value(clcl_spread, &clcl_start, sizeof clcl_start);\n"
                      "  clcl_spread_value(clcl_spread, &clcl_step, sizeof clcl_step);\n",
                      device_list(directive),
                      directive.chunk ? "(long)(" + directive.chunk->text + ")" : "0",
                      directive.cut ? directive.cut->text : "0");
  std::string sections;
  std::size_t arrays = 0;
  for (const Capture &capture : kernel.captures)
    text += capture.kind == CaptureKind::Value ? value(capture)
                                               : array(directive, capture, arrays++, sections);
  text += fmt::format("  while (clcl_spread_next(clcl_spread, &clcl_first, &clcl_size)) {{\n{}{}"
                      "  }}\n  clcl_spread_end(clcl_spread);\n",
                      chunk_delimiters(loop), sections);

  const bool pointer = loop.variable->getType()->isPointerType();
  if (pointer) text += "  (void)clcl_base;\n";
  if (!loop.declares_variable)
    text += fmt::format("  {} = {}((unsigned long)clcl_start + (unsigned long)clcl_count * "
                        "(unsigned long)clcl_step);\n",
                        loop.variable->getNameAsString(),
                        pointer ? "clcl_base + (long)"
                                : "(" + type_name(loop.variable->getType()) + ")");
  // A step that leads away from the bound has no count, and is left to C.
  return {text + (loop.constant_step
                      ? "  if (0) {"
                      : fmt::format("  if (clcl_step {}= 0) {{", loop.ascends ? '<' : '>')),
          " } }"};
}

Wrapper HostWriter::data_region(const Directive &directive) {
  if (const Stmt *exit = find_exit(*directive.statement, false))
    throw Refusal(exit->getBeginLoc(), "cannot jump out of 'target data spread'");
  const std::string region = fmt::format("clcl_region{}", ++names_);
  std::string text =
      fmt::format("{{\n  ClclSpreadRegion *const {} = clcl_spread_enter({}, {});\n  {{\n", region,
                  place_of(context_, directive), device_list(directive));
  if (directive.range)
    text += delimiters(directive.range->lower->text, directive.range->length->text);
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
