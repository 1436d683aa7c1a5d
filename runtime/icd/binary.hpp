// clcl's program binaries. They hold source and metadata, so that a cached program still splits.
#pragma once

#include "exec/programs/program.hpp"

namespace clcl::icd {

struct Binary {
  cl_program_binary_type type = CL_PROGRAM_BINARY_TYPE_NONE;
  /// The sources: one for a program that was built, and any number for one that was linked.
  /// They carry the headers that they include.
  std::vector<exec::Unit> units;
  bool linked = false; ///< Whether a driver has to compile and link them, as it does for headers.
  /// For an executable that the rewriter could handle.
  std::optional<exec::Rewritten> rewritten;

  bool has_spirv() const {
    return std::ranges::any_of(units,
                               [](const exec::Unit &unit) { return unit.spirv.has_value(); });
  }
};

std::string pack(const Binary &binary);

/// Reads a binary. Nothing if the bytes are damaged, another driver's, or from a later release.
std::optional<Binary> unpack(std::string_view bytes);

} // namespace clcl::icd
