// Runs what `clcl-rewrite` wrote in a program's own build, when the program hands it over as
// source.
#pragma once

#include "exec/programs/program.hpp"

namespace clcl::exec {

/// Builds a split source by the metadata in its trailer, without the rewriter. Its kernels have the
/// parameters of the original. Null if no unit has a trailer.
///
/// Throws `Error` with the reason where the metadata may not hold, or the program asks for what was
/// settled at the rewrite: the text has been edited, other code stands around it or is linked with
/// it, or an option or a `#define` before it would have changed it.
std::shared_ptr<Program> build_split_source(std::shared_ptr<Members> members,
                                            std::span<const Unit> units);

} // namespace clcl::exec
