// Rewrites source at run time. Clang must not share a process with a driver, so `clcl-rewrite`
// runs as a child, and its results are cached by content.
#pragma once

#include "exec/devices/members.hpp"
#include "exec/drivers/spirv.hpp"
#include "metadata/fusion.hpp"

#include <map>

namespace clcl::exec {

/// Two kernels of rewritten programs as one.
struct Fused {
  std::string text;
  metadata::Fusion metadata;

  /// Throws unless `json` is metadata and describes exactly `text`.
  static Fused pair(std::string text, std::string_view json);
};

struct Rewritten {
  std::string text;
  metadata::Program metadata;
  std::string log; ///< The rewriter's warnings.
  /// The pairs that were fused at build time and embedded with it.
  std::vector<Fused> fused = {};

  /// Throws unless `json` is metadata and describes exactly `text`.
  static Rewritten pair(std::string text, std::string_view json);
};

/// One source file as the user wrote it.
struct Unit {
  std::string source;
  std::string options; ///< As for `clBuildProgram`.
  /// The file that `source` came from, if any, for diagnostics and includes.
  std::filesystem::path path = {};
  /// Names and contents of headers that exist only in memory.
  std::vector<std::pair<std::string, std::string>> headers = {};
  /// Set if `source` is a SPIR-V module, which is not for the rewriter.
  std::optional<SpecializationConstants> spirv = {};
};

/// Rewrites under the macros that all devices of the engine share. Throws `Error`:
/// `CL_BUILD_PROGRAM_FAILURE` with the diagnostics, `CL_INVALID_BUILD_OPTIONS`,
/// `CL_OUT_OF_RESOURCES` for source past the rewriter's limits, which a driver may still build, or
/// `CL_COMPILER_NOT_AVAILABLE` if the rewriter is missing or crashes.
/// Several units are linked, which fails where one source cannot mean what they do.
Rewritten rewrite(const Members &members, std::span<const Unit> units);

/// For the operand of each `#include MACRO`, without white space: the names that it stood for in
/// turn, with their quotes or angle brackets.
using ComputedIncludes = std::map<std::string, std::vector<std::string>>;

/// Preprocesses as `rewrite` does, and throws as it does, but not for errors in the source.
ComputedIncludes find_computed_includes(const Members &members, const Unit &unit);

/// What a program was built from.
struct ProgramSource {
  Rewritten rewritten;
  std::string options; ///< Besides those of the metadata.
  /// Equal for sources that build alike.
  std::string identity;
};

struct SplitKernel {
  std::shared_ptr<const ProgramSource> source;
  std::string name;
};

/// Fuses two kernels, for which the parameters that splitting added are ordinary ones. Throws
/// `Error` with the reason.
Fused fuse(const Settings &settings, const std::array<SplitKernel, 2> &kernels);

} // namespace clcl::exec
