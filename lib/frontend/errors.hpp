#pragma once

#include <stdexcept>

namespace clcl::frontend {

/// A mistake in the options, or a file that cannot be read or written. The message names the cause.
class UsageError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// The source does not compile. Its diagnostics are already on standard error.
class SourceError : public std::runtime_error {
public:
  SourceError() : std::runtime_error("the source has errors") {}
};

} // namespace clcl::frontend
