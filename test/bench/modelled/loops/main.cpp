#include "loop.hpp"

#include <charconv>
#include <cstdio>
#include <stdexcept>

namespace clcl::modelled {
namespace {

constexpr const char *usage = R"(usage: modelled-loops LOOP STEPS | LOOP --source | --list

Runs a loop on the first OpenCL device. Prints the seconds from its first buffer to its last read,
the microseconds that a step takes in the second half, and what a step does.

  LOOP       a name, or the number that seeds a random loop
  --source   print the loop's kernels instead
  --list     print the names
)";

int number(const std::string &text) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || *end != '\0') throw std::runtime_error("bad number '" + text + "'");
  return value;
}

int run_command(const std::vector<std::string> &arguments) {
  if (arguments.size() == 1 && arguments[0] == "--list") {
    for (const std::string &name : loop_names()) std::puts(name.c_str());
    return 0;
  }
  if (arguments.size() != 2) {
    const bool asked = arguments.size() == 1 && arguments[0] == "--help";
    std::fputs(usage, asked ? stdout : stderr);
    return asked ? 0 : 2;
  }
  const std::string &name = arguments[0];
  const Loop loop =
      name.find_first_of("0123456789") == 0 ? random_loop(number(name)) : named_loop(name);
  if (arguments[1] == "--source") {
    std::fputs(program_source(loop).c_str(), stdout);
    return 0;
  }
  const int steps = number(arguments[1]);
  if (steps < fewest_steps)
    throw std::runtime_error("it takes at least " + std::to_string(fewest_steps) + " steps");
  const Timing timing = run_loop(loop, steps);
  std::printf("whole_s %.6f\nstep_us %.2f\nloop %s\n", timing.whole, timing.step * 1e6,
              describe(loop).c_str());
  return 0;
}

} // namespace
} // namespace clcl::modelled

int main(int argc, char **argv) try {
  return clcl::modelled::run_command({argv + 1, argv + argc});
} catch (const std::exception &error) {
  std::fprintf(stderr, "modelled-loops: %s\n", error.what());
  return 1;
}
