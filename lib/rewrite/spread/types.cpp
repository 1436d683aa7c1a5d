#include "rewrite/spread/types.hpp"

#include <clang/AST/RecordLayout.h>
#include <fmt/core.h>

namespace clcl::rewrite::spread {

using namespace clang;

Spaces::Id Spaces::open() { return parents_.emplace_back(parents_.size()); }

Spaces::Id Spaces::root(Id space) const {
  while (parents_[space] != space) space = parents_[space];
  return space;
}

void Spaces::join(Id a, Id b, SourceLocation where) {
  const auto [low, high] = std::minmax({root(a), root(b)});
  if (low == private_space && high == global_space)
    throw Refusal(where, "unsupported: a pointer that may point either to a local variable or to "
                         "data from outside the loop");
  parents_[high] = low;
}

std::string Spaces::placeholder(Id space) { return fmt::format("\1{}\1", space); }

std::string Spaces::resolve(std::string_view text) const {
  std::string result;
  for (StringRef rest = text; !rest.empty();) {
    const auto [plain, marked] = rest.split('\1');
    result += plain;
    const auto [number, after] = marked.split('\1');
    if (!number.empty() && root(std::stoul(number.str())) == global_space) result += "global ";
    rest = after;
  }
  return result;
}

std::string device_name(std::string_view name, std::size_t number) {
  std::string result = fmt::format("c{}_", number);
  for (const char letter : name) result += llvm::isAlnum(letter) ? letter : '_';
  return result;
}

std::string Types::name(QualType type, SourceLocation where, Spaces::Id space) {
  type = type.getCanonicalType();
  if (type->isPointerType()) {
    QualType target = type->getPointeeType();
    while (target->isVariableArrayType())
      target = context_.getAsArrayType(target)->getElementType();
    if (target->isPointerType())
      throw Refusal(where, "unsupported on a device: pointers to pointers");
    return Spaces::placeholder(space) + name(target, where) + " *";
  }
  if (!type->isArrayType() && !type->isRecordType()) return scalar(type, where);
  if (context_.getBaseElementType(type)->isPointerType())
    throw Refusal(where, "unsupported on a device: arrays of pointers");
  if (type->isIncompleteType() || type->isVariableArrayType())
    throw Refusal(where, fmt::format("unsupported on a device: '{}', whose size is not constant",
                                     type.getAsString()));
  if (const auto known = names_.find(type.getTypePtr()); known != names_.end())
    return known->second;
  const ConstantArrayType *array = context_.getAsConstantArrayType(type);
  const std::string base =
      array ? name(array->getElementType(), where) : record(*type->getAsRecordDecl(), where);
  const std::string result = fmt::format("type{}", names_.size());
  definitions_ += fmt::format("typedef {} {}{};\n", base, result,
                              array ? fmt::format("[{}]", array->getSize().getZExtValue()) : "");
  return names_[type.getTypePtr()] = result;
}

std::string Types::scalar(QualType type, SourceLocation where) {
  if (type->isVoidType()) return "void";
  if (type->isSpecificBuiltinType(BuiltinType::Float)) return "float";
  if (type->isSpecificBuiltinType(BuiltinType::Double)) {
    uses_double_ = true;
    return "double";
  }
  if (type->isIntegerType() && !type->isBitIntType()) {
    const std::string sign = type->isSignedIntegerOrEnumerationType() ? "" : "u";
    switch (context_.getTypeSize(type)) {
    case 8: return sign + "char";
    case 16: return sign + "short";
    case 32: return sign + "int";
    case 64: return sign + "long";
    default: break;
    }
  }
  throw Refusal(where, fmt::format("unsupported on a device: the type '{}'", type.getAsString()));
}

std::string Types::field_name(const FieldDecl &field) {
  return device_name(field.getName(), field.getFieldIndex());
}

std::string Types::record(const RecordDecl &record, SourceLocation where) {
  const ASTRecordLayout &layout = context_.getASTRecordLayout(record.getDefinition());
  std::string plain;
  std::string padded;
  std::int64_t end = 0;
  std::int64_t alignment = 1;
  bool natural = true;
  const auto pad_to = [&](std::int64_t offset) {
    if (offset > end)
      padded += fmt::format(" char pad{}[{}];", end, record.isUnion() ? offset : offset - end);
  };
  for (const FieldDecl *field : record.getDefinition()->fields()) {
    if (field->isBitField())
      throw Refusal(where, "unsupported on a device: a struct with bit-fields");
    const QualType type = field->getType().getCanonicalType();
    const auto size = context_.getTypeSizeInChars(type).getQuantity();
    const auto own = context_.getTypeAlignInChars(type).getQuantity();
    const auto offset =
        static_cast<std::int64_t>(layout.getFieldOffset(field->getFieldIndex()) / 8);
    // The host's pointers only keep their room.
    const std::string line = context_.getBaseElementType(type)->isPointerType()
                                 ? fmt::format(" uint {}[{}];", field_name(*field), size / 4)
                                 : fmt::format(" {} {};", name(type, where), field_name(*field));
    natural = natural && !context_.getBaseElementType(type)->isPointerType() &&
              (record.isUnion() || offset == (end + own - 1) / own * own);
    pad_to(offset);
    plain += line;
    padded += line;
    end = std::max(end, offset + size);
    alignment = std::max(alignment, own);
  }
  pad_to(layout.getSize().getQuantity());
  const char *keyword = record.isUnion() ? "union" : "struct";
  if (natural && alignment == layout.getAlignment().getQuantity())
    return fmt::format("{} {{{} }}", keyword, plain);
  return fmt::format("{} __attribute__((packed, aligned({}))) {{{} }}", keyword,
                     layout.getAlignment().getQuantity(), padded);
}

std::string Types::definitions() const {
  return (uses_double_ ? "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n" : "") + definitions_;
}

} // namespace clcl::rewrite::spread
