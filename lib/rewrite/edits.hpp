// The rewriter edits the preprocessed text of a program.
#pragma once

#include "metadata/edits.hpp"

namespace clcl::rewrite {

using metadata::Edit;
using metadata::Span;

} // namespace clcl::rewrite
