// Holds the types of OpenCL C against those of C++.
#pragma once

#include <clcl/containers.hpp>

namespace clcl::skeletons {

/// A member of a struct, or of a struct inside it.
struct Member {
  std::string path;    ///< Such as `corners[0].x`, through the first element of each array.
  std::string element; ///< The path of its first element, if it is an array.
  bool nested = false; ///< Whether it consists of structs, whose members follow it.
  // These come from the compiler.
  std::size_t offset = 0;
  std::size_t size = 0;
  std::size_t element_size = 0;
  std::string scalar = {};
};

/// A type of OpenCL C.
struct Layout {
  std::size_t size = 0; ///< 0 for `void`.
  std::string scalar;   ///< The built-in type that it consists of, if there is one.
  std::vector<Member> members = {};
};

/// For each of `types`, its members if the text defines it as a struct. The text has to be valid
/// and preprocessed.
std::vector<std::vector<Member>> find_members(std::string_view text,
                                              std::span<const std::string> types);

/// Whether the sizes agree, and the scalars unless `type` is a struct.
bool matches(const Layout &layout, const detail::Type &type);

/// Says where the fields of two types that match differ. Empty if none is known to.
std::string compare_fields(const Layout &layout, const detail::Type &type);

/// The type in words, such as "float4" or "a struct of 12 bytes".
std::string describe(const detail::Type &type);

} // namespace clcl::skeletons
