// The ways to have a driver build a program.
#pragma once

#include "exec/programs/rewriter.hpp"

namespace clcl::exec {

/// The outcome of building for one device.
struct Build {
  Owned<cl_program> program; ///< Null if the build failed.
  cl_int status = CL_SUCCESS;
  std::string log;
  /// If it is set, it puts the driver's binary in the cache, which may take long.
  std::function<void()> store_binary = {};
};

/// Builds for one device, on any thread. It holds all that it needs by value.
using Recipe = std::function<Build(Device &)>;

/// Builds rewritten source, on the devices that fit the macros under which it was rewritten.
/// GPUs keep their binaries in the cache, and PoCL does so through `Build::store_binary`.
Recipe rewritten_recipe(const Rewritten &source, std::string_view options,
                        const Settings &settings);

/// Has the primary's driver compile `unit`, unless it has accepted `fixed` before, which is the
/// same with its headers embedded. Returns the log, or throws it in an `Error`.
std::string check_unit(const Members &members, const Unit &unit, const Unit &fixed);

/// The status with which the driver refuses `options` for a link, or `CL_SUCCESS`.
cl_int judge_link_options(Device &device, const std::string &options);

/// Compiles units as they are, and links them without options. Those only permit optimisations, and
/// PoCL does not describe the parameters of a program that was linked with any.
Recipe link_recipe(std::vector<Unit> units);

/// Builds a unit as it is: as one text if it has no headers, and otherwise by compiling and
/// linking.
Recipe unit_recipe(const Unit &unit);

} // namespace clcl::exec
