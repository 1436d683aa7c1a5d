// Several Oclgrind devices in one process.
#pragma once

#include <filesystem>

namespace clcl::test {

/// Makes `count` copies of Oclgrind's driver in `folder` the only drivers that this process sees.
/// They pose as CPUs, so that clcl can also use them on host memory in place.
void use_simulators(int count, const std::filesystem::path &folder);

} // namespace clcl::test
