#pragma once

#include "rewrite/spread/loop.hpp"

namespace clcl::rewrite::spread {

/// Throws `Refusal` at an access that every iteration makes and that its section misses whatever
/// the chunk. The runtime checks the accesses that depend on the program's values.
void check_halos(const Unit &unit, const Directive &directive, const Loop &loop);

} // namespace clcl::rewrite::spread
