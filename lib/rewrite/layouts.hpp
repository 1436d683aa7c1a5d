#pragma once

#include "analysis/names.hpp"

namespace clang {
class FunctionDecl;
}

namespace clcl::rewrite {

/// As `analysis::SourceNames::parameters`. Of a very large struct, the later members are left out.
std::vector<analysis::Layout> parameter_layouts(const clang::FunctionDecl &kernel);

} // namespace clcl::rewrite
