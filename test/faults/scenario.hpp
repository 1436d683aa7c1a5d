// One sequence of commands that uses every strategy, and what may come of it if something fails.
#pragma once

#include "front_end.hpp"

#include <functional>
#include <optional>

namespace clcl::test {

using Opener = std::function<std::unique_ptr<FrontEnd>()>;

struct Outcome {
  std::optional<std::string> error; ///< The first that the program got.
  std::string wrong;                ///< Describes bytes that it should never have seen.
  bool recovered = false;           ///< After the error, it could overwrite a buffer and use it.
  std::string warnings;             ///< What clcl printed.
};

/// Plays the commands until one fails. Each buffer must then be unreadable, or else hold what some
/// command since the last successful `finish` left there.
Outcome play(const Opener &open);

/// Calls skeletons. One that fails is called again, and must then be right or fail too.
Outcome play_skeletons();

} // namespace clcl::test
