#include "options.hpp"

#include <charconv>
#include <limits>
#include <optional>
#include <sstream>
#include <stdexcept>

namespace osem {

const char *const usage = R"(usage: lm-osem [OPTION...]

Simulates a PET scan of a phantom, reconstructs it by list-mode OSEM on all OpenCL devices, and
writes the middle slice as a picture.

  --size XxYxZ     voxels, up to 150x150x280; N alone is a cube (default 64x64x16)
  --events N       events to record, up to 100000000 (default 2000000)
  --subsets N      subsets of the events, up to 1000 (default 4)
  --iterations N   passes over all subsets, up to 1000 (default 2)
  --seed N         of the simulation (default 1)
  --output FILE    the picture, in PGM format (default lm-osem.pgm)
  --check          instead, compare a small problem with the sequential algorithm and the phantom
  --help           print this text
  --version        print the version
)";

namespace {

std::optional<std::uint64_t> to_number(std::string_view text, std::uint64_t least,
                                       std::uint64_t most) {
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < least || value > most)
    return std::nullopt;
  return value;
}

Size parse_size(const std::string &text) {
  constexpr Size largest = {150, 150, 280};
  const bool cube = text.find('x') == std::string::npos;
  Size size{};
  for (std::size_t axis = 0, first = 0; axis < 3; axis++) {
    const std::size_t end = cube || axis == 2 ? text.size() : text.find('x', first);
    const auto side = to_number(text.substr(first, end - first), 1, largest[axis]);
    if (!side || end == std::string::npos)
      throw std::invalid_argument("--size must be XxYxZ, from 1x1x1 to 150x150x280, not '" + text +
                                  "'");
    size[axis] = *side;
    if (!cube) first = end + 1;
  }
  return size;
}

} // namespace

Options parse_options(const std::vector<std::string> &arguments) {
  Options options;
  for (std::size_t i = 0; i < arguments.size(); i++) {
    const std::string &argument = arguments[i];
    const std::string name = argument.substr(0, argument.find('='));
    const auto value = [&] {
      std::string text = name != argument           ? argument.substr(name.size() + 1)
                         : i + 1 < arguments.size() ? arguments[++i]
                                                    : "";
      if (text.empty() || text.starts_with("--"))
        throw std::invalid_argument(name + " needs a value");
      return text;
    };
    const auto number = [&](std::uint64_t least, std::uint64_t most) {
      const std::string text = value();
      if (const auto found = to_number(text, least, most)) return *found;
      std::ostringstream message;
      message << name << " must be a whole number from " << least << " to " << most << ", not '"
              << text << "'";
      throw std::invalid_argument(message.str());
    };
    if (argument == "--help" || argument == "-h") return {.help = true};
    if (argument == "--version") return {.version = true};
    if (argument == "--check")
      options.check = true;
    else if (name == "--size")
      options.size = parse_size(value());
    else if (name == "--events")
      options.events = number(1, 100'000'000);
    else if (name == "--subsets")
      options.subsets = number(1, 1000);
    else if (name == "--iterations")
      options.iterations = number(1, 1000);
    else if (name == "--seed")
      options.seed = number(0, std::numeric_limits<std::uint64_t>::max());
    else if (name == "--output")
      options.output = value();
    else
      throw std::invalid_argument("unknown option '" + argument + "'");
  }
  if (options.check && arguments.size() > 1)
    throw std::invalid_argument("--check has a problem of its own, and takes no other option");
  if (options.subsets > options.events)
    throw std::invalid_argument("--events must be at least the number of subsets, " +
                                std::to_string(options.subsets));
  return options;
}

} // namespace osem
