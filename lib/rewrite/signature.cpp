#include "rewrite/signature.hpp"

#include "frontend/printer.hpp"
#include "rewrite/layouts.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/Expr.h>
#include <clang/AST/Stmt.h>
#include <clang/AST/TypeLoc.h>
#include <clang/Basic/SourceManager.h>
#include <clang/Lex/Lexer.h>
#include <fmt/core.h>

namespace clcl::rewrite {
namespace {

using clang::LangAS;
using clang::QualType;
using metadata::ParameterKind;

constexpr std::uint64_t handle_bytes = 8;

/// The first identifier or keyword from `begin` up to `end` that is `word`, or that is anything if
/// `word` is empty.
std::optional<Span> find_word(const clang::ASTContext &context, clang::SourceLocation begin,
                              clang::SourceLocation end, llvm::StringRef word) {
  const clang::SourceManager &sources = context.getSourceManager();
  const llvm::StringRef text = sources.getBufferData(sources.getMainFileID());
  clang::Lexer lexer(sources.getLocForStartOfFile(sources.getMainFileID()), context.getLangOpts(),
                     text.begin(), text.begin() + token_at(context, begin).offset, text.end());
  const std::size_t limit = token_at(context, end).offset;
  bool in_directive = false;
  for (clang::Token token;;) {
    lexer.LexFromRawLexer(token);
    const Span span{sources.getFileOffset(token.getLocation()), token.getLength()};
    if (span.offset >= limit) return std::nullopt;
    if (token.isAtStartOfLine()) in_directive = token.is(clang::tok::hash);
    if (!in_directive && token.is(clang::tok::raw_identifier) &&
        (word.empty() || token.getRawIdentifier() == word))
      return span;
  }
}

/// Absent if the declaration takes its parameters from a typedef.
std::optional<Mention> mention_of(const clang::FunctionDecl &declaration) {
  const clang::ASTContext &context = declaration.getASTContext();
  const auto type =
      declaration.getTypeSourceInfo()->getTypeLoc().getAsAdjusted<clang::FunctionTypeLoc>();
  if (!type) return std::nullopt;
  Mention mention{token_at(context, declaration.getLocation()),
                  {token_at(context, type.getRParenLoc()).offset, 0},
                  declaration.param_empty()};
  if (mention.list_is_empty)
    mention.list_end =
        find_word(context, type.getLParenLoc(), type.getRParenLoc(), "").value_or(mention.list_end);
  return mention;
}

/// As `CL_KERNEL_ARG_TYPE_NAME` wants it: no qualifiers, and `uint` for `unsigned int`.
std::string type_name(const clang::ASTContext &context, QualType type) {
  const bool pointer = type->isPointerType();
  if (pointer) type = type->getPointeeType();
  if (const auto *pipe = type->getAs<clang::PipeType>()) type = pipe->getElementType();
  const std::string spelling = type.getUnqualifiedType().getAsString(context.getPrintingPolicy());
  llvm::StringRef name = spelling;
  const bool is_unsigned = name.consume_front("unsigned ");
  for (const char *noise : {"signed ", "__read_only ", "__write_only ", "__read_write "})
    name.consume_front(noise);
  return fmt::format("{}{}{}", is_unsigned ? "u" : "", name.str(), pointer ? "*" : "");
}

/// The built-in scalar that `type` consists of, through vectors, arrays and structs; or nothing.
std::string scalar_of(const clang::ASTContext &context, QualType type) {
  type = context.getBaseElementType(type).getCanonicalType();
  if (const auto *vector = type->getAs<clang::VectorType>()) type = vector->getElementType();
  if (type->isBuiltinType()) return type->isArithmeticType() ? type_name(context, type) : "";
  const clang::RecordDecl *record = type->getAsRecordDecl();
  if (record == nullptr) return "";
  std::optional<std::string> common;
  for (const clang::FieldDecl *field : record->fields()) {
    std::string scalar = scalar_of(context, field->getType());
    if (scalar.empty() || common.value_or(scalar) != scalar) return "";
    common = std::move(scalar);
  }
  return common.value_or("");
}

ParameterKind kind_of(const clang::ASTContext &context, QualType type) {
  if (type->isPointerType()) {
    switch (type->getPointeeType().getAddressSpace()) {
    case LangAS::opencl_local: return ParameterKind::Local;
    case LangAS::opencl_constant: return ParameterKind::ConstantBuffer;
    default: return ParameterKind::GlobalBuffer;
    }
  }
  if (type->isSamplerT()) return ParameterKind::Sampler;
  if (!type->isImageType()) return ParameterKind::Value;
  const llvm::StringRef name =
      type->castAs<clang::BuiltinType>()->getName(context.getPrintingPolicy());
  if (name.contains("read_write")) return ParameterKind::ReadWriteImage;
  return name.contains("write_only") ? ParameterKind::WriteImage : ParameterKind::ReadImage;
}

std::uint8_t qualifiers_of(QualType type) {
  if (type->isPipeType()) return 8;
  if (!type->isPointerType()) return 0;
  const QualType pointee = type->getPointeeType();
  const bool is_const =
      pointee.isConstQualified() || pointee.getAddressSpace() == LangAS::opencl_constant;
  return (is_const ? 1 : 0) | (type.isRestrictQualified() ? 2 : 0) |
         (pointee.isVolatileQualified() ? 4 : 0);
}

void find_body_start(const clang::FunctionDecl &definition, KernelEntry &kernel) {
  const clang::ASTContext &context = definition.getASTContext();
  const clang::SourceManager &sources = context.getSourceManager();
  const auto *body = llvm::cast<clang::CompoundStmt>(definition.getBody());
  const std::size_t start = token_at(context, body->getLBracLoc()).end();
  kernel.body_start.offset = start;

  // Declarations of `__label__` open a block, after any pragmas.
  for (const clang::Stmt *child : body->body()) {
    const auto *statement = llvm::dyn_cast<clang::DeclStmt>(child);
    if (!statement || !llvm::isa<clang::LabelDecl>(*statement->decl_begin())) break;
    kernel.body_start.offset = token_at(context, statement->getEndLoc()).end();
  }
  if (kernel.body_start.offset != start) return;

  const llvm::StringRef text = sources.getBufferData(sources.getMainFileID());
  for (std::size_t at = start; text[at = text.find_first_not_of(" \n", at)] == '#';) {
    const std::string line = text.slice(at, text.find('\n', at)).str();
    at += line.size() + 1;
    if (!must_open_block(Tokens(line, context.getLangOpts()).directives.front())) continue;
    kernel.body_start.offset = at;
    kernel.line_after_pragmas =
        sources.getPresumedLineNumber(sources.getComposedLoc(sources.getMainFileID(), at));
  }
}

/// Whether it is an integer, or a pointer before whose name a qualifier can stand.
bool can_be_specialized(const clang::ParmVarDecl &parameter, ParameterKind kind) {
  if (parameter.getName().empty()) return false;
  const QualType type = parameter.getOriginalType();
  if (kind == ParameterKind::Value)
    return type->isIntegerType() && parameter.getASTContext().getTypeSize(type) <= 64;
  return metadata::is_buffer(kind) && type->isPointerType() && !llvm::isa<clang::ParenType>(type);
}

KernelEntry describe_kernel(const clang::FunctionDecl &definition) {
  const clang::ASTContext &context = definition.getASTContext();
  KernelEntry kernel;
  kernel.description.name = definition.getNameAsString();
  kernel.layouts = parameter_layouts(definition);
  find_body_start(definition, kernel);
  metadata::Places &places = kernel.description.places.emplace();
  places.name = token_at(context, definition.getLocation()).offset;
  places.body = kernel.body_start.offset;
  places.body_end = token_at(context, definition.getBody()->getEndLoc()).offset;
  if (const auto *size = definition.getAttr<clang::ReqdWorkGroupSizeAttr>())
    kernel.description.required_local_size = {{size->getXDim(), size->getYDim(), size->getZDim()}};

  for (const clang::ParmVarDecl *declaration : definition.parameters()) {
    const QualType type = declaration->getType();
    metadata::Parameter parameter{declaration->getNameAsString(), type_name(context, type),
                                  kind_of(context, type), 0, qualifiers_of(type)};
    std::uint64_t alignment = handle_bytes;
    if (parameter.kind == ParameterKind::Value && !type->isOpenCLSpecificType()) {
      parameter.size = context.getTypeSizeInChars(type).getQuantity();
      alignment = context.getTypeAlignInChars(type).getQuantity();
    }
    kernel.argument_bytes = llvm::alignTo(kernel.argument_bytes, alignment) +
                            (parameter.size != 0 ? parameter.size : handle_bytes);
    if (metadata::is_buffer(parameter.kind)) {
      parameter.scalar = scalar_of(context, type->getPointeeType());
      kernel.buffers.push_back({declaration->getFunctionScopeIndex(),
                                {token_at(context, declaration->getLocation())},
                                type.isConstQualified()});
    }
    places.parameters.emplace_back();
    if (can_be_specialized(*declaration, parameter.kind))
      places.parameters.back() = token_at(context, declaration->getLocation()).offset;
    kernel.description.parameters.push_back(std::move(parameter));
  }
  return kernel;
}

} // namespace

Span token_at(const clang::ASTContext &context, clang::SourceLocation location) {
  const clang::SourceManager &sources = context.getSourceManager();
  const clang::SourceLocation written = sources.getFileLoc(location);
  return {sources.getFileOffset(written),
          clang::Lexer::MeasureTokenLength(written, sources, context.getLangOpts())};
}

std::string place_of(const clang::ASTContext &context, clang::SourceLocation location) {
  const clang::PresumedLoc place = context.getSourceManager().getPresumedLoc(location);
  return fmt::format("{}:{}", place.getFilename(), place.getLine());
}

Mention mention_of_call(const clang::ASTContext &context, const clang::CallExpr &call,
                        clang::SourceLocation name) {
  return {token_at(context, name),
          {token_at(context, call.getRParenLoc()).offset, 0},
          call.getNumArgs() == 0};
}

std::string overload_signature(const clang::FunctionDecl &function) {
  std::string text = "(";
  for (const clang::ParmVarDecl *parameter : function.parameters())
    text += parameter->getType().getCanonicalType().getUnqualifiedType().getAsString() + ",";
  return text + (function.isVariadic() ? "...)" : ")");
}

Edit spell_out(const clang::ASTContext &context, const clang::PredefinedExpr &name) {
  return {token_at(context, name.getLocation()),
          frontend::string_literal(name.getFunctionName()->getString())};
}

FunctionBody body_of(const clang::FunctionDecl &definition) {
  const clang::ASTContext &context = definition.getASTContext();
  const clang::SourceRange braces = definition.getBody()->getSourceRange();
  const std::size_t begin = token_at(context, braces.getBegin()).offset;
  return {{begin, token_at(context, braces.getEnd()).end() - begin},
          context.getSourceManager().getPresumedLineNumber(braces.getBegin())};
}

Function describe_function(const clang::FunctionDecl &definition) {
  const clang::ASTContext &context = definition.getASTContext();
  Function function;
  function.name = definition.getNameAsString();
  function.place = place_of(context, definition.getLocation());
  function.overloaded = definition.hasAttr<clang::OverloadableAttr>();
  if (definition.hasAttr<clang::OpenCLKernelAttr>()) function.kernel = describe_kernel(definition);
  const auto obstruct = [&](std::string_view what) {
    function.obstacle = fmt::format("'{}' at {} {}", function.name, function.place, what);
  };

  const bool unlinkable =
      context.GetGVALinkageForFunction(&definition) == clang::GVA_AvailableExternally;
  for (const clang::FunctionDecl *declaration : definition.redecls()) {
    if (declaration->isImplicit() ||
        context.getSourceManager().isInSystemHeader(declaration->getLocation()))
      continue;
    if (const auto mention = mention_of(*declaration))
      function.declarations.push_back(*mention);
    else
      obstruct("is declared through a typedef");
    if (!unlinkable || declaration->getStorageClass() == clang::SC_Extern) continue;
    for (const char *keyword : {"inline", "__inline", "__inline__"})
      if (const auto span =
              find_word(context, declaration->getBeginLoc(), declaration->getLocation(), keyword))
        function.inline_keywords.push_back(*span);
  }

  if (definition.isVariadic()) obstruct("takes a variable number of arguments");
  for (const clang::ParmVarDecl *parameter : definition.parameters()) {
    if (parameter->getType()->isPipeType()) obstruct("takes a pipe");
    if (parameter->getType()->isQueueT()) obstruct("takes a device queue");
  }
  return function;
}

} // namespace clcl::rewrite
