#pragma once

#include <string_view>

namespace clcl::detail {

/// Has the program and the libraries that are loaded now call `replacement` where they import the
/// function `name`, by changing the addresses that the dynamic linker keeps for them. Unlike a
/// symbol of that name, this does not depend on the order in which they were linked. Throws
/// `exec::Error` if the system forbids it.
void redirect_imports(std::string_view name, void *replacement);

} // namespace clcl::detail
