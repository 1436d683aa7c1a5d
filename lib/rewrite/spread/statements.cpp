#include "rewrite/spread/translator.hpp"

#include <clang/AST/Attr.h>
#include <clang/Basic/SourceManager.h>
#include <fmt/core.h>
#include <llvm/Support/SaveAndRestore.h>

namespace clcl::rewrite::spread {

using namespace clang;

std::string Translator::statement(const Stmt *node) {
  if (!node) return ";";
  if (isa<CompoundStmt>(node)) return bare_statement(*node);
  if (const Directive *directive = unit_.directive_at(*node)) return block(directive->statement);
  const SourceManager &sources = context_.getSourceManager();
  line_ = sources.getPresumedLineNumber(node->getBeginLoc());
  return line_marker(sources, node->getBeginLoc()) + bare_statement(*node);
}

std::string Translator::block(const Stmt *node) {
  return isa<CompoundStmt>(node) ? statement(node) : "{" + statement(node) + " }";
}

// The parts are translated in their order, because a declaration must precede its uses.
std::string Translator::bare_statement(const Stmt &node) {
  const llvm::SaveAndRestore depth(inner_loops_,
                                   inner_loops_ + isa<ForStmt, WhileStmt, DoStmt>(node));
  std::string text;
  if (const auto *expression = dyn_cast<Expr>(&node)) return value(expression).text + ";";
  switch (node.getStmtClass()) {
  case Stmt::NullStmtClass: return ";";
  case Stmt::BreakStmtClass: return "break;";
  case Stmt::ContinueStmtClass:
    return current_ == &body_ && inner_loops_ == 0 ? "return;" : "continue;";
  case Stmt::AttributedStmtClass: return statement(cast<AttributedStmt>(node).getSubStmt());
  case Stmt::CompoundStmtClass:
    for (const Stmt *child : node.children()) text += statement(child);
    return "{" + text + " }";
  case Stmt::DeclStmtClass:
    for (const Decl *declaration : cast<DeclStmt>(node).decls())
      if (const auto *variable = dyn_cast<VarDecl>(declaration);
          variable && !variable->hasExternalStorage()) {
        if (variable->isStaticLocal() && !variable->getType().isConstant(context_))
          throw Refusal(variable->getLocation(),
                        "unsupported on a device: a static variable that is not const");
        if (variable->isStaticLocal() && current_->returns_pointer)
          throw Refusal(
              variable->getLocation(),
              "unsupported on a device: a static variable in a function that returns a pointer");
        const std::string definition = define(*variable, variable->getInit());
        (variable->isStaticLocal() ? current_->prologue : text) += definition;
      }
    return text.empty() ? ";" : text;
  case Stmt::IfStmtClass: {
    const auto &branch = cast<IfStmt>(node);
    text = fmt::format("if ({}) ", condition(branch.getCond()));
    text += block(branch.getThen());
    const Stmt *other = branch.getElse();
    if (!other) return text;
    // Braces would nest as deeply as a chain is long, and compilers allow only 256.
    return text + " else " + (isa<IfStmt>(other) ? statement(other) : block(other));
  }
  case Stmt::ForStmtClass: {
    const auto &loop = cast<ForStmt>(node);
    text = "{ " + (loop.getInit() ? bare_statement(*loop.getInit()) : "");
    text += " for (; " + (loop.getCond() ? condition(loop.getCond()) : "");
    text += "; " + (loop.getInc() ? value(loop.getInc()).text : "") + ") ";
    return text + block(loop.getBody()) + " }";
  }
  case Stmt::WhileStmtClass:
    text = fmt::format("while ({}) ", condition(cast<WhileStmt>(node).getCond()));
    return text + block(cast<WhileStmt>(node).getBody());
  case Stmt::DoStmtClass:
    text = "do " + block(cast<DoStmt>(node).getBody());
    return text + fmt::format(" while ({});", condition(cast<DoStmt>(node).getCond()));
  case Stmt::SwitchStmtClass:
    text = fmt::format("switch ({}) ", value(cast<SwitchStmt>(node).getCond()).text);
    return text + block(cast<SwitchStmt>(node).getBody());
  case Stmt::CaseStmtClass: {
    const auto &label = cast<CaseStmt>(node);
    text = "case " + literal(*label.getLHS()).value();
    if (label.getRHS()) text += " ... " + literal(*label.getRHS()).value();
    return text + ":;" + statement(label.getSubStmt());
  }
  case Stmt::DefaultStmtClass: return "default:;" + statement(cast<DefaultStmt>(node).getSubStmt());
  case Stmt::LabelStmtClass: {
    const auto &label = cast<LabelStmt>(node);
    return device_name(label.getName(), 0) + ":;" + statement(label.getSubStmt());
  }
  case Stmt::GotoStmtClass:
    return fmt::format("goto {};", device_name(cast<GotoStmt>(node).getLabel()->getName(), 0));
  case Stmt::ReturnStmtClass: {
    const Expr *result = cast<ReturnStmt>(node).getRetValue();
    if (!result) return "return;";
    const Value returned = value(result);
    if (result->getType()->isPointerType())
      assign({"", current_->result, current_->result_origin}, returned, result->getExprLoc());
    return fmt::format("return {};", returned.text);
  }
  default: throw Refusal(node.getBeginLoc(), "unsupported on a device: this kind of statement");
  }
}

std::string Translator::declare(const VarDecl &variable, Spaces::Id space, Origins::Id start) {
  const std::string name = device_name(variable.getName(), ++names_);
  Value &local = current_->locals[variable.getCanonicalDecl()];
  local = variable.getType()->isPointerType() ? Value{name, space, origins_.add()} : Value{name};
  origins_.flow(start, local.origin);
  return types_.name(variable.getType(), variable.getLocation(), space) + " " + name;
}

std::string Translator::define_lengths(QualType type) {
  std::string text;
  for (QualType row = type->getPointeeType(); !row.isNull() && row->isVariableArrayType();
       row = row_type(context_, row)) {
    const Expr *size = context_.getAsVariableArrayType(row)->getSizeExpr();
    // A typedef's length was fixed where it was declared.
    if (!size || row->getAs<TypedefType>() || type->getAs<TypedefType>()) break;
    const std::string name = device_name("length", ++names_);
    text += fmt::format("const long {} = {};", name, value(size).text);
    current_->lengths[size] = name;
  }
  return text;
}

std::string Translator::define(const VarDecl &variable, const Expr *initializer) {
  if (variable.hasAttr<CleanupAttr>())
    throw Refusal(variable.getLocation(), "unsupported on a device: the attribute 'cleanup'");
  std::string text = define_lengths(variable.getType());
  text += declare(variable, spaces_.open(), Origins::none);
  if (!initializer) return text + (variable.isStaticLocal() ? " = {0};" : ";");
  const Value start = value(initializer);
  if (variable.getType()->isPointerType())
    assign(current_->locals.at(variable.getCanonicalDecl()), start, initializer->getExprLoc());
  return fmt::format("{} = {};", text, start.text);
}

const Translator::Function &Translator::instantiate(const FunctionDecl &callee,
                                                    const std::vector<Value> &arguments,
                                                    SourceLocation where) {
  if (callee.isVariadic() || callee.getNumParams() != arguments.size())
    throw Refusal(where, "unsupported on a device: a varying number of arguments");
  if (callers_.contains(&callee)) throw Refusal(where, "unsupported on a device: recursion");
  Signature signature(arguments.size());
  for (unsigned i = 0; i < arguments.size(); ++i)
    if (callee.getParamDecl(i)->getType()->isPointerType())
      signature[i] = {spaces_.root(arguments[i].space), origins_.of(arguments[i].origin)};
  const auto [entry, is_new] = functions_.try_emplace({&callee, signature});
  Function &function = entry->second;
  if (!is_new) {
    for (unsigned i = 0; i < arguments.size(); ++i)
      origins_.flow(arguments[i].origin, function.locals.at(callee.getParamDecl(i)).origin);
    return function;
  }
  // The copies can double at each level of calls.
  constexpr std::size_t most_functions = 4096;
  if (functions_.size() > most_functions)
    throw Refusal(where, fmt::format("past the rewriter's limit of {} functions in a spread loop",
                                     most_functions));

  callers_.insert(&callee);
  function.name = device_name(callee.getName(), ++names_);
  function.result = spaces_.open();
  function.result_origin = origins_.add();
  function.returns_pointer = callee.getReturnType()->isPointerType();
  const llvm::SaveAndRestore inside(current_, &function);
  const llvm::SaveAndRestore line(line_);
  kernel_.code.push_back(callee.getSourceRange());
  std::vector<std::string> parameters;
  for (const ParmVarDecl *parameter : callee.parameters()) {
    function.prologue += define_lengths(parameter->getType());
    const std::size_t i = parameters.size();
    parameters.push_back(declare(*parameter, signature[i].first, arguments[i].origin));
  }
  const std::string body = statement(callee.getBody());
  for (const std::size_t index : function.captures)
    parameters.push_back(capture_type(index) + " " + capture_name(index));
  definitions_ += fmt::format(
      "{} {}({}) {{{}{}}}\n", types_.name(callee.getReturnType(), where, function.result),
      function.name, parameters.empty() ? "void" : llvm::join(parameters, ", "), function.prologue,
      body);
  callers_.erase(&callee);
  return function;
}

} // namespace clcl::rewrite::spread
