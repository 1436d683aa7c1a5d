// The subcommands of `clcl`. Each returns the exit status or throws.
#pragma once

namespace clcl::cli {

int list_devices();

} // namespace clcl::cli
