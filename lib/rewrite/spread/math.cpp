#include "rewrite/spread/math.hpp"

#include <map>

namespace clcl::rewrite::spread {

std::optional<std::string> device_function(std::string_view name) {
  constexpr std::string_view same =
      " abs acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh erf erfc exp exp10 "
      "exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb isfinite isgreater "
      "isgreaterequal isinf isless islessequal islessgreater isnan isnormal isunordered ldexp "
      "lgamma log log10 log1p log2 logb modf nextafter pow remainder remquo rint round signbit sin "
      "sinh sqrt tan tanh tgamma trunc ";
  static const std::map<std::string_view, std::string_view> renamed{
      {"labs", "abs"},           {"llabs", "abs"},          {"llrint", "rint"},
      {"llround", "round"},      {"lrint", "rint"},         {"lround", "round"},
      {"nearbyint", "rint"},     {"scalbn", "ldexp"},       {"clz", "clz"},
      {"clzl", "clz"},           {"clzll", "clz"},          {"popcount", "popcount"},
      {"popcountl", "popcount"}, {"popcountll", "popcount"}};
  if (constexpr std::string_view prefix = "__builtin_"; name.starts_with(prefix))
    name.remove_prefix(prefix.size());
  for (const std::string_view stem : {name, name.substr(0, name.size() - name.ends_with('f'))}) {
    if (same.find(' ' + std::string(stem) + ' ') != std::string_view::npos)
      return std::string(stem);
    if (const auto other = renamed.find(stem); other != renamed.end())
      return std::string(other->second);
  }
  return std::nullopt;
}

} // namespace clcl::rewrite::spread
