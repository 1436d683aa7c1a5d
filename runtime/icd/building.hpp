#pragma once

#include "icd/program.hpp"

namespace clcl::icd {

/// Turns the units of `state.binary` into an executable: by its trailer if they are one split
/// source, else rewritten if possible, and else as they are. Throws `exec::Error` with the log if
/// the drivers cannot build them either. `written` is the source before its headers were embedded,
/// if that was in this same call.
void make_executable(const Context &context, Program::State &state,
                     const std::optional<exec::Unit> &written = std::nullopt);

} // namespace clcl::icd
