#include "rewrite/spread/math.hpp"
#include "rewrite/spread/translator.hpp"

#include <clang/Basic/SourceManager.h>
#include <fmt/core.h>

namespace clcl::rewrite::spread {
namespace {

using namespace clang;

bool is_float(QualType type) { return type->isSpecificBuiltinType(BuiltinType::Float); }

bool has_variable_rows(QualType type) {
  return type->isPointerType() && type->isVariablyModifiedType();
}

/// Whether `node` is worth folding. That keeps `float x = 0.5` from needing doubles.
bool looks_constant(const Expr &node) {
  const Expr &inner = *node.IgnoreParenCasts();
  if (const auto *sign = dyn_cast<UnaryOperator>(&inner))
    return sign->getOpcode() == UO_Minus && looks_constant(*sign->getSubExpr());
  if (const auto *name = dyn_cast<DeclRefExpr>(&inner))
    return isa<EnumConstantDecl>(name->getDecl());
  if (const auto *call = dyn_cast<CallExpr>(&inner))
    return call->getDirectCallee() && call->getBuiltinCallee() &&
           !device_function(call->getDirectCallee()->getName());
  return isa<IntegerLiteral, FloatingLiteral, CharacterLiteral, UnaryExprOrTypeTraitExpr,
             OffsetOfExpr, TypeTraitExpr>(inner);
}

/// Whether the left operand is an operation of the same rank, as in `a + b - c`. It needs no
/// brackets, which would nest as deeply as the chain is long; compilers allow only 256.
bool continues_chain(const BinaryOperator &node) {
  const auto *left = dyn_cast<BinaryOperator>(node.getLHS()->IgnoreParens());
  // A difference of pointers may have become a quotient.
  return left && !node.isAssignmentOp() && !left->getRHS()->getType()->isPointerType() &&
         (left->getOpcode() == node.getOpcode() || (left->isAdditiveOp() && node.isAdditiveOp()));
}

} // namespace

std::optional<std::string> Translator::literal(const Expr &node) {
  Expr::EvalResult result;
  if (!node.getType()->isRealType() || !node.EvaluateAsRValue(result, context_) ||
      result.HasSideEffects || result.HasUndefinedBehavior ||
      !(result.Val.isInt() || result.Val.isFloat()))
    return std::nullopt;
  const std::string type = types_.name(node.getType(), node.getExprLoc());
  if (result.Val.isInt()) {
    const llvm::APSInt &number = result.Val.getInt();
    if (type == "int" && !number.isNegative()) return std::to_string(number.getZExtValue());
    return fmt::format("(({}){}UL)", type, number.extOrTrunc(64).getZExtValue());
  }
  const llvm::APFloat &number = result.Val.getFloat();
  if (!number.isFinite())
    return fmt::format("(({}){}{})", type, number.isNegative() ? "-" : "",
                       number.isNaN() ? "NAN" : "INFINITY");
  return fmt::format("({:a}{})", number.convertToDouble(), type == "float" ? "f" : "");
}

Translator::Value Translator::value(const Expr *node) {
  node = node->IgnoreParens();
  const SourceLocation where = node->getExprLoc();
  if (looks_constant(*node))
    if (const std::optional<std::string> text = literal(*node)) return {*text};
  if (const std::optional<Path> path = outside_path(*node)) return outside(*path, *node, false);
  if (node->isLValue() && node->getType()->isPointerType() && !isa<DeclRefExpr>(node))
    throw Refusal(where, "unsupported on a device: a pointer that is stored in an array or struct");

  if (isa<DeclRefExpr>(node) && named_variable(*node))
    return current_->locals.at(named_variable(*node));
  if (const auto *cast = dyn_cast<CastExpr>(node)) return conversion(*cast);
  if (const auto *operation = dyn_cast<UnaryOperator>(node)) return unary(*operation);
  if (const auto *operation = dyn_cast<BinaryOperator>(node)) return binary(*operation);
  if (const auto *element = dyn_cast<ArraySubscriptExpr>(node)) return subscript(*element);
  if (const auto *invocation = dyn_cast<CallExpr>(node)) return call(*invocation);
  if (const auto *constant = dyn_cast<ConstantExpr>(node)) return value(constant->getSubExpr());
  if (const auto *list = dyn_cast<InitListExpr>(node))
    return list->getType()->isScalarType() && list->getNumInits() == 1 ? value(list->getInit(0))
                                                                       : Value{initializers(*list)};
  if (const auto *member = dyn_cast<MemberExpr>(node)) {
    const Value base = value(member->getBase());
    return {base.text + (member->isArrow() ? "->" : ".") +
                Types::field_name(*cast<FieldDecl>(member->getMemberDecl())),
            base.space, base.origin};
  }
  if (const auto *choice = dyn_cast<ConditionalOperator>(node)) {
    const std::string test = condition(choice->getCond());
    const Value yes = value(choice->getTrueExpr());
    const Value no = value(choice->getFalseExpr());
    // OpenCL takes no float as the condition.
    Value chosen{fmt::format("({}{} ? {} : {})", test,
                             choice->getCond()->getType()->isFloatingType() ? " != 0" : "",
                             yes.text, no.text),
                 yes.space, origins_.add()};
    if (node->getType()->isPointerType())
      for (const Value &arm : {yes, no}) assign(chosen, arm, where);
    return chosen;
  }
  if (const auto *compound = dyn_cast<CompoundLiteralExpr>(node)) {
    const std::string type = types_.name(node->getType(), where);
    return {fmt::format("(({}){})", type,
                        initializers(*cast<InitListExpr>(compound->getInitializer())))};
  }
  throw Refusal(where, isa<StringLiteral>(node) ? "unsupported on a device: strings"
                       : node->getType()->isFunctionType()
                           ? "unsupported on a device: pointers to functions"
                           : "unsupported on a device: this kind of expression");
}

Translator::Value Translator::converted(const Value &operand, const Expr &result) {
  return {fmt::format("(({}){})", types_.name(result.getType(), result.getExprLoc(), operand.space),
                      operand.text),
          operand.space, operand.origin};
}

Translator::Value Translator::conversion(const CastExpr &node) {
  if (node.getCastKind() == CK_NullToPointer ||
      (node.getCastKind() == CK_BitCast && isa<CastExpr>(node.getSubExpr()->IgnoreParens()) &&
       cast<CastExpr>(node.getSubExpr()->IgnoreParens())->getCastKind() == CK_NullToPointer))
    return converted({"0", spaces_.open(), origins_.add({Origins::null})}, node);
  if (llvm::is_contained({CK_IntegralToBoolean, CK_FloatingToBoolean, CK_PointerToBoolean},
                         node.getCastKind()))
    return {fmt::format("((uchar)({} != 0))", condition(node.getSubExpr()))};
  Value operand = value(node.getSubExpr());
  switch (node.getCastKind()) {
  case CK_LValueToRValue:
  case CK_ArrayToPointerDecay:
  case CK_NoOp: return operand;
  case CK_BitCast:
  case CK_ToVoid:
  case CK_IntegralCast:
  case CK_IntegralToFloating:
  case CK_FloatingToIntegral:
  case CK_FloatingCast: return converted(operand, node);
  default:
    throw Refusal(node.getExprLoc(), fmt::format("unsupported on a device: converting '{}' to '{}'",
                                                 node.getSubExpr()->getType().getAsString(),
                                                 node.getType().getAsString()));
  }
}

Translator::Value Translator::unary(const UnaryOperator &node) {
  const Expr &inner = *node.getSubExpr()->IgnoreParens();
  const SourceLocation where = node.getExprLoc();
  if (node.getOpcode() == UO_AddrOf) {
    const std::optional<Path> path = outside_path(inner);
    if (!path) require_writable(inner);
    const Value object = path ? outside(*path, inner, true) : value(&inner);
    // A captured array, like a row of variable length, is already a pointer.
    return converted(
        {(inner.getType()->isArrayType() ? "" : "&") + object.text, object.space, object.origin},
        node);
  }
  if (node.isIncrementDecrementOp()) {
    require_writable(inner);
    if (inner.getType()->isBooleanType() || has_variable_rows(inner.getType()))
      throw Refusal(where, fmt::format("unsupported on a device: stepping a '{}'",
                                       inner.getType().getAsString()));
  }
  if (node.getOpcode() == UO_LNot) return {fmt::format("(! {})", condition(&inner))};
  Value operand = value(&inner);
  if (node.getOpcode() == UO_Deref && node.getType()->isVariableArrayType()) return operand;
  const std::string op = UnaryOperator::getOpcodeStr(node.getOpcode()).str();
  return {"(" + (node.isPostfix() ? operand.text + op : op + " " + operand.text) + ")",
          operand.space, operand.origin};
}

Translator::Value Translator::binary(const BinaryOperator &node) {
  const SourceLocation where = node.getExprLoc();
  const QualType left_type = node.getLHS()->getType();
  const QualType right_type = node.getRHS()->getType();
  if (node.isAssignmentOp()) require_writable(*node.getLHS());
  const Value left = node.isLogicalOp() ? Value{condition(node.getLHS())} : value(node.getLHS());
  const Value right = node.isLogicalOp() ? Value{condition(node.getRHS())} : value(node.getRHS());
  const BinaryOperatorKind op = node.getOpcode();
  if ((node.isAdditiveOp() || node.isCompoundAssignmentOp()) &&
      (has_variable_rows(left_type) || has_variable_rows(right_type)))
    throw Refusal(where, "unsupported: arithmetic on a pointer to rows of variable length");
  if (left_type->isPointerType() && right_type->isPointerType() && !node.isLogicalOp() &&
      op != BO_Comma) {
    if (op != BO_Assign) return relate(node, left, right);
    assign(left, right, where);
  }
  if ((op == BO_Div || op == BO_DivAssign) && (is_float(left_type) || is_float(right_type)))
    divides_floats_ = true;

  if (node.isCompoundAssignmentOp() && left_type->isBooleanType()) {
    if (node.getLHS()->HasSideEffects(context_))
      throw Refusal(where, "unsupported: updating a bool whose place has side effects");
    const auto plain = BinaryOperator::getOpForCompoundAssignment(op);
    return {fmt::format("({0} = ({0} {1} {2}) != 0)", left.text,
                        BinaryOperator::getOpcodeStr(plain).str(), right.text)};
  }
  std::string_view start = left.text;
  if (continues_chain(node)) start = start.substr(1, start.size() - 2);
  const Value &pointer = left_type->isPointerType() && op != BO_Comma ? left : right;
  return {fmt::format("({} {} {})", start, node.getOpcodeStr().str(), right.text), pointer.space,
          pointer.origin};
}

Translator::Value Translator::subscript(const ArraySubscriptExpr &node) {
  // The analysis names an access by its line.
  const SourceManager &sources = context_.getSourceManager();
  const unsigned line = sources.getPresumedLineNumber(node.getBeginLoc());
  const std::string marker =
      std::exchange(line_, line) == line ? "" : line_marker(sources, node.getBeginLoc());
  const Value base = value(node.getBase());
  const Value index = value(node.getIdx());
  if (!node.getType()->isVariableArrayType())
    return {fmt::format("{}{}[{}]", marker, base.text, index.text), base.space, base.origin};
  return {fmt::format("{}({} + (long){} * {})", marker, base.text, index.text,
                      row_length(node.getType(), node.getExprLoc())),
          base.space, base.origin};
}

Translator::Value Translator::call(const CallExpr &node) {
  const SourceLocation where = node.getExprLoc();
  const FunctionDecl *callee = node.getDirectCallee();
  if (!callee) throw Refusal(where, "unsupported on a device: pointers to functions");
  const std::string name = callee->getNameAsString();
  if (name == "__builtin_expect") return value(node.getArg(0));
  const FunctionDecl *definition = callee->getDefinition();
  // Another file's function may have a name that OpenCL uses too.
  const bool standard = callee->getBuiltinID() != 0 ||
                        context_.getSourceManager().isInSystemHeader(callee->getLocation());
  const bool signed_infinity = name == "__builtin_isinf_sign";
  const std::optional<std::string> known = signed_infinity ? "isinf" : device_function(name);
  if (!definition && !(standard && known))
    throw Refusal(where,
                  fmt::format("cannot call '{}' on a device: it is not defined in this file, "
                              "nor a supported function of math.h",
                              name));

  std::vector<Value> arguments;
  std::vector<std::string> texts;
  for (const Expr *argument : node.arguments())
    texts.push_back(arguments.emplace_back(value(argument)).text);
  if (definition) {
    const Function &function = instantiate(*definition, arguments, where);
    for (const std::size_t index : function.captures) {
      current_->captures.insert(index);
      texts.push_back(capture_name(index));
    }
    return {fmt::format("{}({})", function.name, llvm::join(texts, ", ")), function.result,
            function.result_origin};
  }
  if (known == "sqrt" && is_float(node.getType())) divides_floats_ = true;
  if (signed_infinity) {
    const std::string type = types_.name(node.getArg(0)->getType(), where);
    const std::string helper = device_name("isinf", ++names_);
    definitions_ +=
        fmt::format("int {}({} x) {{ return !isinf(x) ? 0 : x < 0 ? -1 : 1; }}\n", helper, type);
    return {fmt::format("{}({})", helper, texts[0])};
  }
  return converted({fmt::format("{}({})", *known, llvm::join(texts, ", "))}, node);
}

std::string Translator::initializers(const InitListExpr &node) {
  std::vector<const FieldDecl *> fields;
  if (const RecordDecl *record = node.getType()->getAsRecordDecl()) {
    if (record->isUnion())
      fields.push_back(node.getInitializedFieldInUnion());
    else
      fields.assign(record->field_begin(), record->field_end());
  }
  std::vector<std::string> items;
  for (unsigned i = 0; i < node.getNumInits(); ++i) {
    const Expr *item = node.getInit(i);
    if (!item || isa<ImplicitValueInitExpr>(item)) continue;
    if (item->getType()->isPointerType())
      throw Refusal(item->getExprLoc(),
                    "unsupported on a device: a pointer that is stored in an array or struct");
    const std::string place = !fields.empty()     ? "." + Types::field_name(*fields[i]) + " = "
                              : i != items.size() ? fmt::format("[{}] = ", i)
                                                  : "";
    items.push_back(place + value(item).text);
  }
  return "{" + (items.empty() ? "0" : llvm::join(items, ", ")) + "}";
}

} // namespace clcl::rewrite::spread
