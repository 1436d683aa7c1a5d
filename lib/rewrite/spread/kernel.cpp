#include "rewrite/spread/kernel.hpp"

#include "frontend/errors.hpp"
#include "metadata/json.hpp"
#include "rewrite/split.hpp"
#include "rewrite/spread/translator.hpp"

#include <clang/Basic/SourceManager.h>
#include <fmt/core.h>

namespace clcl::rewrite::spread {
namespace {

using namespace clang;

/// A kernel may have only 1024 bytes of arguments.
constexpr std::int64_t largest_value = 128;
constexpr std::uint32_t leading_parameters = 4;

void note_accesses(const metadata::Kernel &analysed, std::vector<Capture> &captures) {
  std::uint32_t parameter = leading_parameters;
  for (Capture &capture : captures) {
    capture.written = llvm::any_of(analysed.accesses, [&](const metadata::Access &access) {
      return access.parameter == parameter && access.kind != metadata::AccessKind::Read;
    });
    parameter += capture.is_mapped() ? 2 : 1;
    if (capture.kind == CaptureKind::Object && capture.written)
      throw Refusal(capture.first_use,
                    fmt::format("'{}' is shared by all iterations, and may be written through "
                                "this address",
                                capture.path.text));
  }
}

} // namespace

Translator::Translator(const Unit &unit, const Loop &loop, const Translator *draft)
    : unit_(unit), context_(*unit.context), loop_(loop), draft_(draft), types_(context_) {
  if (draft) kernel_.captures = draft->kernel_.captures;
}

Kernel Translator::translate(const Directive &directive) {
  const Stmt &body = *loop_.statement->getBody();
  kernel_.name = fmt::format("spread_line{}",
                             context_.getSourceManager().getPresumedLineNumber(directive.location));
  kernel_.code.push_back(body.getSourceRange());
  std::string code = loop_variable();
  for (const Operand *operand : directive.privates) {
    const VarDecl *variable = named_variable(*operand->tree);
    if (!variable) throw Refusal(operand->tree->getExprLoc(), "expected the name of a variable");
    if (!body_.locals.contains(variable)) code += define(*variable, nullptr);
  }
  const std::string statements = block(&body);
  code += body_.prologue + statements;

  std::string parameters;
  std::string arrays;
  for (std::size_t i = 0; i < kernel_.captures.size(); ++i) {
    const Capture &capture = kernel_.captures[i];
    if (!capture.is_mapped()) {
      parameters += fmt::format(", {} {}", capture_type(i), capture_name(i));
      continue;
    }
    const QualType element =
        capture.kind == CaptureKind::Array ? element_type(context_, capture.type) : capture.type;
    parameters += fmt::format(", global {0} *{1}_part, long {1}_first",
                              types_.name(element, capture.first_use), capture_name(i));
    arrays +=
        fmt::format("{0}{1} = ({0})({1}_part - {1}_first);\n", capture_type(i), capture_name(i));
  }
  kernel_.source = spaces_.resolve(
      fmt::format("#pragma OPENCL FP_CONTRACT OFF\n{}{}{}"
                  "kernel void {}(long first, long count, long lower, long step{}) {{\n"
                  "if ((long)((get_group_id(0) + 1) * get_local_size(0)) > count &&\n"
                  "    (long)get_global_id(0) >= count) return;\n{}{}\n}}\n",
                  types_.definitions(), definitions_,
                  line_marker(context_.getSourceManager(), directive.location), kernel_.name,
                  parameters, arrays, code));
  return kernel_;
}

std::string Translator::loop_variable() {
  const QualType type = loop_.variable->getType();
  const SourceLocation where = loop_.first->getExprLoc();
  const std::string step = loop_.constant_step ? loop_.step : "step";
  const std::string position = fmt::format("(lower + (first + (long)get_global_id(0)) * {})", step);
  Value start{position};
  if (type->isPointerType()) {
    const QualType row = row_type(context_, loop_.first->IgnoreImpCasts()->getType());
    if (type->isVariablyModifiedType() || row.isNull() ||
        !context_.hasSameUnqualifiedType(type->getPointeeType(), row))
      throw Refusal(where, "unsupported: a loop variable that starts at another type of pointer");
    const Path base = path_of(*loop_.first, true).value_or(Path{nullptr, "clcl_base"});
    start = capture(base, CaptureKind::Array, loop_.first->IgnoreImpCasts()->getType(), where);
    start.text += " + " + position;
  } else if (type->isSpecificBuiltinType(BuiltinType::Int) && loop_.constant_step == 1) {
    // A sum that cannot overflow shows a driver that neighbours touch neighbouring elements.
    start.text = "(int)(lower + first) + (int)get_global_id(0)";
  }
  return fmt::format("{} = {};", declare(*loop_.variable, Spaces::global_space, start.origin),
                     start.text);
}

Translator::Value Translator::capture(const Path &path, CaptureKind kind, QualType type,
                                      SourceLocation where) {
  std::vector<Capture> &captures = kernel_.captures;
  const std::size_t index =
      llvm::find_if(captures, [&](const Capture &c) { return c.path == path && c.kind == kind; }) -
      captures.begin();
  if (index == captures.size()) captures.push_back({path, kind, type, where});
  if (current_ == &body_) captures[index].remote = false;
  current_->captures.insert(index);
  capture_type(index);
  if (!captures[index].is_mapped()) return {capture_name(index)};
  return {capture_name(index), Spaces::global_space, origins_.add({index})};
}

std::string Translator::capture_name(std::size_t index) const {
  return "host_" + device_name(kernel_.captures[index].path.text, index);
}

std::string Translator::capture_type(std::size_t index) {
  const Capture &capture = kernel_.captures[index];
  if (capture.kind == CaptureKind::Address) return "long";
  QualType type = capture.type;
  if (capture.kind == CaptureKind::Array) type = row_type(context_, type);
  if (capture.kind != CaptureKind::Value) type = context_.getPointerType(type);
  return types_.name(type, capture.first_use, Spaces::global_space);
}

std::optional<Path> Translator::outside_path(const Expr &expression) const {
  if (!isa<DeclRefExpr, MemberExpr>(expression.IgnoreParens())) return std::nullopt;
  std::optional<Path> path = path_of(expression, false);
  if (!path || current_->locals.contains(path->root)) return std::nullopt;
  if (current_ != &body_ && body_.locals.contains(path->root))
    throw Refusal(expression.getExprLoc(),
                  fmt::format("'{}' is private to each iteration; pass it as an argument",
                              path->root->getNameAsString()));
  if (path->text == "omp_spread_start" || path->text == "omp_spread_size")
    throw Refusal(expression.getExprLoc(),
                  fmt::format("'{}' can be used only in an array section", path->text));
  return path;
}

Translator::Value Translator::outside(const Path &path, const Expr &expression, bool by_address) {
  const QualType type = expression.getType();
  const SourceLocation where = expression.getExprLoc();
  if (by_address && type->isPointerType())
    throw Refusal(where, "unsupported on a device: pointers to pointers");
  if (type->isArrayType() || type->isPointerType()) {
    std::string row = path.text + "[0]";
    for (QualType rest = row_type(context_, type); rest->isVariableArrayType();
         rest = row_type(context_, rest), row += "[0]")
      lengths_.emplace(context_.getAsVariableArrayType(rest)->getSizeExpr(),
                       fmt::format("sizeof {0} / sizeof {0}[0]", row));
    return capture(path, CaptureKind::Array, type, where);
  }
  // An array in a copy would miss what the loop itself stores in the original.
  if (!by_address && context_.getTypeSizeInChars(type).getQuantity() <= largest_value &&
      !(path.has_address && holds(*type, &Type::isArrayType)))
    return capture(path, CaptureKind::Value, type, where);
  Value object = capture(path, CaptureKind::Object, type, where);
  object.text = "(*" + object.text + ")";
  return object;
}

void Translator::require_writable(const Expr &target) const {
  if (current_ == &body_ && named_variable(target) == loop_.variable)
    throw Refusal(target.getExprLoc(), "the body of a spread loop must not change its variable");
  if (const std::optional<Path> path = outside_path(target))
    throw Refusal(target.getExprLoc(),
                  fmt::format("cannot write '{}', which all iterations share; declare it in the "
                              "loop, name it in 'private', or store into an array",
                              path->text));
}

std::string Translator::row_length(QualType row, SourceLocation where) {
  std::string product = "1L";
  for (; row->isVariableArrayType(); row = row_type(context_, row)) {
    const Expr *size = context_.getAsVariableArrayType(row)->getSizeExpr();
    if (const auto own = current_->lengths.find(size); own != current_->lengths.end()) {
      product += " * " + own->second;
      continue;
    }
    const auto length = lengths_.find(size);
    if (length == lengths_.end() || current_ != &body_)
      throw Refusal(where,
                    "unsupported: rows whose variable length comes from a cast or a typedef");
    product +=
        " * " + capture({nullptr, length->second}, CaptureKind::Value, context_.LongTy, where).text;
  }
  return product;
}

bool runs_on_device(const SourceManager &sources, const Kernel &kernel, SourceLocation location) {
  return llvm::any_of(kernel.code, [&](SourceRange range) {
    const CharSourceRange whole = sources.getExpansionRange(range);
    return sources.isPointWithin(sources.getExpansionLoc(location), whole.getBegin(),
                                 whole.getEnd());
  });
}

Kernel make_kernel(const Unit &unit, const Directive &directive, const Loop &loop) {
  Translator translator(unit, loop);
  Kernel kernel = translator.translate(directive);
  if (translator.compares_pointers())
    kernel = Translator(unit, loop, &translator).translate(directive);
  for (const Directive &inner : unit.directives)
    if (inner.kind != DirectiveKind::Team &&
        runs_on_device(unit.context->getSourceManager(), kernel, inner.location))
      throw Refusal(inner.location, "unsupported in a spread loop: this directive");

  frontend::Options options{.clang_flags = {"-w"}, .driver_options = {"-w"}};
  if (translator.divides_floats())
    options.driver_options.emplace_back("-cl-fp32-correctly-rounded-divide-sqrt");
  SplitProgram program;
  try {
    program = split(frontend::preprocess({"<spread loop>", kernel.source}, options), options);
  } catch (const frontend::SourceError &) {
    throw Refusal(directive.location, "unsupported: OpenCL C cannot express this loop");
  }
  const metadata::Kernel &analysed = program.metadata.kernels.at(0);
  if (analysed.reason)
    throw Refusal(directive.location, "this loop cannot be spread: " + *analysed.reason);
  if (analysed.prints)
    throw Refusal(directive.location, "this loop cannot be spread: it calls printf");
  note_accesses(analysed, kernel.captures);
  kernel.source = std::move(program.source);
  kernel.metadata = metadata::to_json(program.metadata);
  return kernel;
}

} // namespace clcl::rewrite::spread
