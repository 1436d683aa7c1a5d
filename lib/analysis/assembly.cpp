#include "analysis/assembly.hpp"

#include <llvm/ADT/ArrayRef.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringExtras.h>

namespace clcl::analysis {
namespace {

/// Without PTX's qualifiers and x86's suffixes for size.
constexpr llvm::StringRef mnemonics =
    "abs activemask adc add addc and bfe bfi bfind brev bsf bsr bswap clz cnot copysign cos cvt "
    "dec "
    "div dp2a dp4a ex2 fma fns imul inc lg2 lop3 lzcnt mad mad24 madc match max min mma mov mul "
    "mul24 neg nop not or popc popcnt prmt rcp redux rem rol ror rsqrt sad sar sbb selp set setp "
    "shf shfl shl shr sin slct sqrt sub subc tanh testp tzcnt vadd vmad vote vshl vshr vsub xor";
/// The registers of PTX that are the same in a chunk as in the whole launch.
constexpr llvm::StringRef group_registers =
    "%laneid %lanemask_eq %lanemask_ge %lanemask_gt %lanemask_le %lanemask_lt %ntid %tid";

using Words = llvm::SmallVector<llvm::StringRef, 16>;

Words split_at(llvm::StringRef text, llvm::StringRef separators) {
  Words words;
  llvm::SplitString(text, words, separators);
  return words;
}

bool is_arithmetic(llvm::StringRef mnemonic) {
  static const Words known = split_at(mnemonics, " ");
  return mnemonic.startswith("v_") || llvm::is_contained(known, mnemonic) ||
         (!mnemonic.empty() && llvm::StringRef("bwlq").contains(mnemonic.back()) &&
          llvm::is_contained(known, mnemonic.drop_back()));
}

} // namespace

bool only_computes(std::string_view assembly) {
  if (assembly.find_first_of("[(*") != std::string_view::npos) return false; // An address.

  Words names = split_at(group_registers, " ");
  for (const llvm::StringRef statement : split_at(assembly, ";\n")) {
    const Words words = split_at(statement, " \t\r,|!-{}");
    llvm::ArrayRef<llvm::StringRef> rest = words;
    if (!rest.empty() && rest[0].startswith("@"))
      rest = rest.drop_front(rest[0] == "@" && rest.size() > 1 ? 2 : 1);
    if (rest.empty()) continue;
    if (rest[0].startswith(".reg")) {
      llvm::append_range(names, rest.drop_front());
      continue;
    }
    const auto [mnemonic, qualifiers] = rest[0].split('.');
    if (!is_arithmetic(mnemonic)) return false;
    // A bare number is an address for x86, and a name may be a register that holds the group's id.
    const bool takes_numbers = !qualifiers.empty() || mnemonic.startswith("v_");
    for (const llvm::StringRef operand : rest.drop_front())
      if (!operand.startswith("$") && !(takes_numbers && llvm::isDigit(operand[0])) &&
          !llvm::is_contained(names, operand.split('.').first))
        return false;
  }
  return true;
}

} // namespace clcl::analysis
