// A device has each of the host's arrays wherever it likes, even two that are parts of one, and
// need not have those that the loop never follows. So pointers of different origins are compared
// and subtracted by the addresses that they have on the host.
#include "rewrite/spread/translator.hpp"

#include <fmt/core.h>

namespace clcl::rewrite::spread {

using namespace clang;

void Translator::assign(const Value &target, const Value &source, SourceLocation where) {
  spaces_.join(target.space, source.space, where);
  origins_.flow(source.origin, target.origin);
}

std::string Translator::host_address(const Value &pointer, std::size_t index) {
  const Capture array = kernel_.captures[index];
  current_->captures.insert(index);
  const Value start = capture(array.path, CaptureKind::Address, array.type, array.first_use);
  // The name may mean something else in the loop's body.
  for (Capture &address : kernel_.captures)
    if (address.path == array.path) address.remote = array.remote;
  if (pointer.text == capture_name(index)) return start.text;
  return fmt::format("({} + ((global char *){} - (global char *){}))", start.text, pointer.text,
                     capture_name(index));
}

std::string Translator::condition(const Expr *node) {
  const Value tested = value(node);
  if (!node->getType()->isPointerType()) return tested.text;
  compares_pointers_ = true;
  // The runtime keeps a pointer from being null, but only an address tells the analysis so.
  const Origins::Set origins = draft_ ? draft_->origins_.of(tested.origin) : Origins::Set();
  if (origins.size() != 1 || origins.contains(Origins::null)) return tested.text;
  return host_address(tested, *origins.begin());
}

Translator::Value Translator::relate(const BinaryOperator &node, const Value &left,
                                     const Value &right) {
  spaces_.join(left.space, right.space, node.getExprLoc());
  compares_pointers_ = true;
  const auto joined = [&](const std::string &a, const std::string &b) {
    return fmt::format("({} {} {})", a, node.getOpcodeStr().str(), b);
  };
  if (!draft_) return {joined(left.text, right.text)};
  const Origins::Set sides[] = {draft_->origins_.of(left.origin),
                                draft_->origins_.of(right.origin)};
  if (sides[0].size() == 1 && sides[1].size() == 1 && sides[0] != sides[1]) {
    // What can only be null may still have side effects.
    const auto address = [&](const Value &pointer, std::size_t origin) {
      return origin != Origins::null ? host_address(pointer, origin)
                                     : fmt::format("((void){}, 0L)", pointer.text);
    };
    const std::string first = address(left, *sides[0].begin());
    const std::string text = joined(first, address(right, *sides[1].begin()));
    if (node.getOpcode() != BO_Sub) return {text};
    const QualType element = node.getLHS()->getType()->getPointeeType();
    return {fmt::format(
        "({} / {})", text,
        element->isVoidType() ? 1 : context_.getTypeSizeInChars(element).getQuantity())};
  }
  Origins::Set arrays = sides[0];
  arrays.insert(sides[1].begin(), sides[1].end());
  arrays.erase(Origins::null);
  const Origins::Set null{Origins::null};
  if (arrays.size() > 1 && sides[0] != null && sides[1] != null)
    throw Refusal(node.getExprLoc(),
                  fmt::format("unsupported on a device: comparing or subtracting pointers when the "
                              "path taken decides whether they come from '{}' or '{}'; use indices",
                              kernel_.captures[*arrays.begin()].path.text,
                              kernel_.captures[*arrays.rbegin()].path.text));
  return {joined(left.text, right.text)};
}

} // namespace clcl::rewrite::spread
