#include "analysis/builtins.hpp"

#include <llvm/ADT/StringSet.h>
#include <llvm/IR/InstrTypes.h>

namespace clcl::analysis {
namespace {

constexpr std::string_view builtin_families[] = {"amd_",       "arm_",       "async_work_group_",
                                                 "atom_",      "atomic_",    "bitfield_",
                                                 "convert_",   "dot_",       "fast_",
                                                 "get_",       "half_",      "intel_",
                                                 "native_",    "read_image", "sub_group_",
                                                 "vload",      "vstore",     "work_group_",
                                                 "write_image"};

constexpr std::string_view builtin_names =
    "abs abs_diff acos acosh acospi add_sat all any asin asinh asinpi atan atan2 atan2pi atanh "
    "atanpi barrier bit_reverse bitselect cbrt ceil clamp clz copysign cos cosh cospi cross ctz "
    "degrees distance dot erf erfc exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod fract "
    "frexp hadd hypot ilogb isequal isfinite isgreater isgreaterequal isinf isless islessequal "
    "islessgreater isnan isnormal isnotequal isordered isunordered ldexp length lgamma lgamma_r "
    "log log10 log1p log2 logb mad mad24 mad_hi mad_sat max maxmag mem_fence min minmag mix modf "
    "mul24 mul_hi nan nextafter normalize popcount pow pown powr prefetch radians read_mem_fence "
    "remainder remquo rhadd rint rootn rotate round rsqrt select shuffle shuffle2 sign signbit sin "
    "sincos sinh sinpi smoothstep sqrt step sub_sat tan tanh tanpi tgamma trunc upsample "
    "wait_group_events write_mem_fence";

/// The built-ins that Clang calls without mangling their names.
constexpr std::string_view unmangled_names[] = {"printf", "__to_global", "__to_local",
                                                "__to_private", "__translate_sampler_initializer"};

bool is_builtin_name(std::string_view name) {
  static const llvm::StringSet<> names = [] {
    llvm::SmallVector<llvm::StringRef, 0> words;
    llvm::StringRef(builtin_names).split(words, ' ');
    llvm::StringSet<> set;
    for (const llvm::StringRef word : words) set.insert(word);
    return set;
  }();
  return names.contains(name) || llvm::any_of(builtin_families, [&](std::string_view family) {
           return name.starts_with(family);
         });
}

/// Removes a name that is preceded by its length.
llvm::StringRef take_identifier(llvm::StringRef &mangled) {
  std::size_t length = 0;
  if (mangled.consumeInteger(10, length)) return {};
  const llvm::StringRef name = mangled.take_front(length);
  mangled = mangled.substr(length);
  return name;
}

void read_first_parameter(llvm::StringRef mangled, Builtin &builtin) {
  for (;;) {
    if (mangled.consume_front("U"))
      take_identifier(mangled);
    else if (!mangled.consume_front("P") && !mangled.consume_front("V") &&
             !mangled.consume_front("K"))
      break;
  }
  if (mangled.consume_front("Dv") && !mangled.consumeInteger(10, builtin.lanes))
    mangled.consume_front("_");
  if (mangled.consume_front("Dh")) builtin.scalar_size = 2;
  if (mangled.empty() || builtin.scalar_size != 0) return;
  constexpr std::string_view codes = "acsilhtjmfd";
  constexpr std::uint8_t sizes[] = {1, 1, 2, 4, 8, 1, 2, 4, 8, 4, 8};
  const std::size_t index = codes.find(mangled.front());
  if (index == std::string_view::npos) return;
  builtin.scalar_size = sizes[index];
  builtin.is_signed = index < codes.find('h');
  builtin.is_integer = index < codes.find('f');
}

} // namespace

std::optional<Builtin> builtin_called(const llvm::CallBase &call) {
  const llvm::Function *callee = call.getCalledFunction();
  if (callee == nullptr || !callee->isDeclaration()) return std::nullopt;
  llvm::StringRef mangled = callee->getName();
  if (!mangled.consume_front("_Z")) {
    if (!llvm::is_contained(unmangled_names, std::string_view(mangled))) return std::nullopt;
    return Builtin{mangled};
  }
  Builtin builtin{take_identifier(mangled)};
  if (!is_builtin_name(builtin.name) && builtin.name != "printf") return std::nullopt;
  read_first_parameter(mangled, builtin);
  return builtin;
}

std::string_view builtin_name(const llvm::Value *value) {
  const auto *call = llvm::dyn_cast<llvm::CallBase>(value);
  return call != nullptr ? builtin_called(*call).value_or(Builtin{}).name : "";
}

bool sees_groups(const Builtin &builtin) {
  const auto has = [&](std::string_view word) {
    return builtin.name.find(word) != std::string_view::npos;
  };
  return has("group") || has("_local_") || has("barrier");
}

} // namespace clcl::analysis
