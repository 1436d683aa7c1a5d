// A driver that fails on demand: it stands in the dispatch tables of the real ones.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace clcl::test {

enum class Fault : std::uint8_t {
  Refusal, ///< One call fails. A blocking transfer has by then garbled its target.
  Loss,    ///< One call and all later ones on its device fail.
  Skipped, ///< A command is taken and does nothing. Its event and the next wait tell of that.
  Garbled, ///< Like `Skipped`, but a kernel runs twice, and a transfer leaves wrong bytes.
  Silence, ///< The last device poses as a remote one, whose server dies: calls to it never return.
};

/// Counts the calls that could suffer `fault`, from 1, and has that of the number `victim` suffer
/// it. There can be one at a time. Real contexts and programs are reused from one to the next,
/// since making them would take nearly all the time.
class FaultyDriver {
public:
  FaultyDriver(Fault fault, std::uint64_t victim);
  FaultyDriver(const FaultyDriver &) = delete;
  FaultyDriver &operator=(const FaultyDriver &) = delete;
  ~FaultyDriver();

  /// The function that suffered the fault, if there were that many calls.
  std::optional<std::string> struck() const;
  /// Gives other threads time to release all that was created, and then describes what is left
  /// and what was used after its release. A silent device's objects do not count.
  std::string misuse() const;
};

} // namespace clcl::test
