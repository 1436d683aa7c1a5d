#include "rewrite/layouts.hpp"

#include <clang/AST/ASTContext.h>
#include <fmt/core.h>

namespace clcl::rewrite {
namespace {

/// Adds no more than `room` members, and takes them off it.
analysis::Layout layout_of(const clang::ASTContext &context, clang::QualType type, unsigned &room) {
  if (type->isIncompleteType() || type->isOpenCLSpecificType()) return {};
  analysis::Layout layout{std::uint64_t(context.getTypeSizeInChars(type).getQuantity())};
  if (const auto *array = context.getAsConstantArrayType(type)) {
    layout.is_array = true;
    layout.parts.push_back(layout_of(context, array->getElementType(), room));
  } else if (const auto *vector = type->getAs<clang::VectorType>()) {
    const std::uint64_t size = layout_of(context, vector->getElementType(), room).size;
    const unsigned lanes = std::min(vector->getNumElements(), 16U);
    for (unsigned i = 0; i < lanes; ++i)
      layout.parts.push_back(
          {.size = size,
           .offset = i * size,
           .name = lanes <= 4 ? std::string(1, "xyzw"[i]) : fmt::format("s{:x}", i)});
  } else if (const clang::RecordDecl *record = type->getAsRecordDecl()) {
    for (const clang::FieldDecl *field : record->fields()) {
      if (room == 0) break;
      --room;
      analysis::Layout &member =
          layout.parts.emplace_back(layout_of(context, field->getType(), room));
      member.offset = context.getFieldOffset(field) / context.getCharWidth();
      member.name = field->getName();
    }
  }
  return layout;
}

} // namespace

std::vector<analysis::Layout> parameter_layouts(const clang::FunctionDecl &kernel) {
  constexpr unsigned most_members = 256;
  std::vector<analysis::Layout> layouts;
  for (const clang::ParmVarDecl *parameter : kernel.parameters()) {
    const clang::QualType type = parameter->getType();
    unsigned room = most_members;
    layouts.push_back(layout_of(kernel.getASTContext(),
                                type->isPointerType() ? type->getPointeeType() : type, room));
  }
  return layouts;
}

} // namespace clcl::rewrite
