#pragma once

#include "icd/memory.hpp"
#include "icd/queue.hpp"

namespace clcl::icd {

/// The pace of a command that brings `where` to the host.
Pace read_pace(Queue &queue, cl_bool blocking, const Volume &where);

} // namespace clcl::icd
