#pragma once

#include <array>
#include <cstdint>

namespace clcl::plan {

/// The latest commands of a program, each as a number that stands for its kernel or its kind of
/// transfer.
class Journal {
public:
  void note(std::uint64_t key) { keys_[count_++ % keys_.size()] = key; }
  /// The number of all commands so far.
  std::uint64_t count() const { return count_; }

  /// The length of the shortest sequence that has just been repeated and holds every command that
  /// keeps coming back, or else of the shortest at all. Independent commands may have overtaken
  /// each other, so a period that is `known` stands unless one with all commands is found. Where
  /// many commands show no order, it is a length that samples them. 0 if it is too early to tell.
  std::size_t period(std::size_t known = 0) const;

private:
  std::uint64_t back(std::size_t age) const { return keys_[(count_ - 1 - age) % keys_.size()]; }

  std::array<std::uint64_t, 1024> keys_{};
  std::uint64_t count_ = 0;
};

} // namespace clcl::plan
