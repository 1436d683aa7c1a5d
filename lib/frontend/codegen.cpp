#include "frontend/codegen.hpp"

#include "frontend/errors.hpp"

#include <bit>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclGroup.h>
#include <clang/CodeGen/ModuleBuilder.h>
#include <clang/Frontend/CompilerInstance.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/Module.h>

namespace clcl::frontend {
namespace {

/// Chooses the functions to generate. Programs include large libraries and call little of them.
class FunctionChoice {
public:
  /// Adds the function and all that it names. Once that is too much, nothing more is added.
  bool add(const clang::FunctionDecl &root) {
    std::vector<const clang::Decl *> added;
    std::vector<const clang::Stmt *> pending;
    const auto reach = [&](const clang::FunctionDecl *definition) {
      if (!definition || !chosen_.insert(definition).second) return;
      added.push_back(definition);
      pending.push_back(definition->getBody());
    };
    reach(&root);
    for (; !pending.empty() && nodes_ < most_generated_nodes; ++nodes_) {
      const clang::Stmt *node = pending.back();
      pending.pop_back();
      if (const auto *name = llvm::dyn_cast<clang::DeclRefExpr>(node))
        if (const auto *function = llvm::dyn_cast<clang::FunctionDecl>(name->getDecl()))
          reach(function->getDefinition());
      for (const clang::Stmt *child : node->children())
        if (child) pending.push_back(child);
    }
    if (pending.empty()) return true;
    for (const clang::Decl *function : added) chosen_.erase(function);
    return false;
  }

  bool contains(const clang::Decl *function) const { return chosen_.contains(function); }

private:
  llvm::DenseSet<const clang::Decl *> chosen_;
  std::uint64_t nodes_ = 0;
};

/// Gives each variable's memory the name `NAME.`, which its phis inherit. LLVM makes names unique
/// by adding to their end, so the source's own is what comes before the first dot.
void name_variables(llvm::Module &module) {
  module.getContext().setDiscardValueNames(false);
  const unsigned kind = module.getContext().getMDKindID("clang.decl.ptr");
  for (llvm::Function &function : module)
    for (llvm::Instruction &instruction : llvm::instructions(function))
      if (const llvm::MDNode *node = instruction.getMetadata(kind)) {
        const auto *address = llvm::mdconst::extract<llvm::ConstantInt>(node->getOperand(0));
        const auto *declaration = std::bit_cast<const clang::Decl *>(address->getZExtValue());
        if (const auto *variable = llvm::dyn_cast<clang::VarDecl>(declaration))
          instruction.setName(variable->getName() + ".");
        instruction.setMetadata(kind, nullptr);
      }
}

} // namespace

Code generate_code(const Parsed &program) {
  clang::CompilerInstance &compiler = *program.compiler;
  clang::ASTContext &tree = program.tree();
  const auto declarations = tree.getTranslationUnitDecl()->decls();
  Code code{std::make_shared<llvm::LLVMContext>()};
  FunctionChoice choice;
  for (clang::Decl *declaration : declarations) {
    auto *function = llvm::dyn_cast<clang::FunctionDecl>(declaration);
    if (!function || !function->doesThisDeclarationHaveABody() ||
        !function->hasAttr<clang::OpenCLKernelAttr>())
      continue;
    if (!choice.add(*function)) code.omitted.insert(function->getNameAsString());
    // Clang would leave out an `inline` kernel that nothing calls.
    if (function->isInlined()) function->addAttr(clang::UsedAttr::CreateImplicit(tree));
  }

  code.context->setDiscardValueNames(true);
  compiler.getCodeGenOpts().EmitDeclMetadata = true;
  const std::unique_ptr<clang::CodeGenerator> generator(clang::CreateLLVMCodeGen(
      compiler.getDiagnostics(), "program", &compiler.getVirtualFileSystem(),
      compiler.getHeaderSearchOpts(), compiler.getPreprocessorOpts(), compiler.getCodeGenOpts(),
      *code.context));
  generator->Initialize(tree);
  for (clang::Decl *declaration : declarations)
    if (llvm::isa<clang::VarDecl>(declaration) || choice.contains(declaration))
      generator->HandleTopLevelDecl(clang::DeclGroupRef(declaration));
  generator->HandleTranslationUnit(tree);
  code.module.reset(generator->ReleaseModule());
  if (!code.module) throw SourceError();
  name_variables(*code.module);
  return code;
}

} // namespace clcl::frontend
