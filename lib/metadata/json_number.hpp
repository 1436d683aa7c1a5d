#pragma once

#include <cstdint>
#include <limits>
#include <stdexcept>
#include <string>

namespace clcl::metadata {

/// A value of nlohmann's JSON as a `T`. Its own conversion wraps, drops fractions, and is undefined
/// for large ones. Throws `std::invalid_argument`, which calls the value `name`.
template <class T, class Json>
T whole_number(const Json &json, const char *name, T least = std::numeric_limits<T>::min(),
               T most = std::numeric_limits<T>::max()) {
  if (json.is_number_integer()) {
    const __int128_t number = json.is_number_unsigned()
                                  ? __int128_t{json.template get<std::uint64_t>()}
                                  : json.template get<std::int64_t>();
    if (number >= least && number <= most) return static_cast<T>(number);
  }
  throw std::invalid_argument(std::string("\"") + name + "\" is not a whole number from " +
                              std::to_string(least) + " to " + std::to_string(most));
}

} // namespace clcl::metadata
