#include "rewrite/spread/captures.hpp"

namespace clcl::rewrite::spread {

using namespace clang;

namespace {

bool is_last(const FieldDecl &field) {
  const RecordDecl &record = *field.getParent();
  return record.isUnion() ||
         field.getFieldIndex() + 1 == std::distance(record.field_begin(), record.field_end());
}

} // namespace

bool holds(const Type &type, bool (Type::*test)() const) {
  const Type &element = *type.getBaseElementTypeUnsafe();
  if ((type.*test)() || (element.*test)()) return true;
  const RecordDecl *record = element.getAsRecordDecl();
  return record && llvm::any_of(record->fields(), [&](const FieldDecl *field) {
           return holds(*field->getType(), test);
         });
}

std::optional<Path> path_of(const Expr &expression, bool through_any_pointer) {
  if (const VarDecl *variable = named_variable(expression))
    return Path{
        variable, variable->getNameAsString(), {}, variable->getStorageClass() != SC_Register};
  const auto *member = dyn_cast<MemberExpr>(expression.IgnoreParenImpCasts());
  if (!member) return std::nullopt;
  const Expr &base = *member->getBase();
  if (member->isArrow() && !through_any_pointer &&
      !holds(*base.getType()->getPointeeType(), &Type::isPointerType))
    return std::nullopt;
  std::optional<Path> path = path_of(base, through_any_pointer);
  if (!path) return std::nullopt;
  if (base.IgnoreParenImpCasts()->getType()->isPointerType()) path->pointers.push_back(path->text);
  path->has_address = (path->has_address || member->isArrow()) && !member->refersToBitField();
  const auto *field = dyn_cast<FieldDecl>(member->getMemberDecl());
  path->open_ended = (path->open_ended || member->isArrow()) && field && is_last(*field);
  const std::string name = member->getMemberDecl()->getNameAsString();
  if (!name.empty())
    path->text += (member->isArrow() ? "->" : ".") + name;
  else if (member->isArrow())
    path->text += "[0]";
  return path;
}

QualType row_type(const ASTContext &context, QualType type) {
  const ArrayType *array = context.getAsArrayType(type);
  return array ? array->getElementType() : type->getPointeeType();
}

QualType element_type(const ASTContext &context, QualType type) {
  const QualType element = context.getBaseElementType(row_type(context, type));
  return element->isVoidType() ? QualType(context.CharTy) : element;
}

} // namespace clcl::rewrite::spread
