#pragma once

#include <string>

namespace clcl::train {

/// On standard error: a bar for a terminal, and otherwise a line for each quarter.
class Progress {
public:
  explicit Progress(std::string title);
  ~Progress();
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;

  /// `done` runs from 0 to 1.
  void show(double done, std::string_view detail);
  /// Prints a warning without garbling the bar.
  void warn(std::string_view message) const;

private:
  void erase() const;

  std::string title_;
  bool terminal_;
  int quarters_ = -1;
};

} // namespace clcl::train
