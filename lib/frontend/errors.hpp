#pragma once

#include <stdexcept>
#include <string>

namespace clcl::frontend {

/// A mistake in the options, or a file that cannot be read or written. The message names the cause.
class UsageError : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

/// An option that is not known. The tool catches it, since it has more options to suggest.
class UnknownOption : public UsageError {
public:
  explicit UnknownOption(const std::string &word)
      : UsageError("invalid option '" + word + "': it is not known"), word(word) {}
  std::string word;
};

/// The source does not compile. Its diagnostics are already on standard error.
class SourceError : public std::runtime_error {
public:
  SourceError() : std::runtime_error("the source has errors") {}
};

} // namespace clcl::frontend
