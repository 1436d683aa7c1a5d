#pragma once

#include "rewrite/spread/loop.hpp"

namespace clcl::rewrite::spread {

/// Throws `Refusal` at an access that every iteration makes and that its section misses whatever
/// the chunk, or that depends on the iteration before. The runtime checks those sections that
/// depend on the program's values.
void check_accesses(const Unit &unit, const Directive &directive, const Loop &loop);

} // namespace clcl::rewrite::spread
