#include "train/progress.hpp"

#include "exec/drivers/opencl.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <unistd.h>

namespace clcl::train {

Progress::Progress(std::string title)
    : title_(std::move(title)), terminal_(isatty(STDERR_FILENO) != 0) {
  show(0, "");
}

Progress::~Progress() { erase(); }

void Progress::show(double done, std::string_view detail) {
  constexpr int width = 30;
  done = std::clamp(done, 0.0, 1.0);
  if (terminal_) {
    erase();
    fmt::print(stderr, "{} [{:<{}}] {:3.0f}% {:.26}", title_,
               std::string(std::size_t(done * width), '#'), width, 100 * done, detail);
  } else if (const int quarters = int(4 * done); quarters > quarters_) {
    quarters_ = quarters;
    fmt::print(stderr, "{}: {}%\n", title_, 25 * quarters);
  }
}

void Progress::warn(std::string_view message) const {
  erase();
  exec::warn(message);
}

void Progress::erase() const {
  if (terminal_) std::fputs("\r\033[K", stderr);
}

} // namespace clcl::train
