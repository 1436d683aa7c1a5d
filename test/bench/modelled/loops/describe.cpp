// A loop in words, such as "a=4M b=4M: stencil(b,a) 120us, swap(a,b)".
#include "loop.hpp"

#include <cmath>

namespace clcl::modelled {
namespace {

std::string letter(Slot slot) { return {char('a' + std::size_t(slot))}; }

std::string size_text(std::size_t bytes) {
  if (bytes % (1 << 20) == 0) return std::to_string(bytes >> 20) + 'M';
  return bytes % 1024 == 0 ? std::to_string(bytes >> 10) + 'K' : std::to_string(bytes);
}

std::string words(const Launch &launch) {
  std::string slots;
  for (const Argument &argument : launch.arguments)
    if (const auto *slot = std::get_if<Slot>(&argument))
      slots += (slots.empty() ? "" : ",") + letter(*slot);
  return launch.kernel + '(' + slots + ") " + std::to_string(std::lround(launch.microseconds)) +
         "us";
}

std::string words(const Transfer &transfer) {
  return (transfer.write ? "write(" : "read(") + letter(transfer.slot) + ") " +
         size_text(transfer.bytes);
}

std::string words(Copy copy) { return "copy(" + letter(copy.to) + ',' + letter(copy.from) + ')'; }
std::string words(Swap swap) {
  return "swap(" + letter(swap.first) + ',' + letter(swap.second) + ')';
}
std::string words(Create create) { return "create(" + letter(create.slot) + ')'; }
std::string words(Release release) { return "release(" + letter(release.slot) + ')'; }

} // namespace

std::string describe(const Loop &loop) {
  std::string text;
  for (std::size_t i = 0; i < loop.buffers.size(); ++i)
    text += (i == 0 ? "" : " ") + letter(Slot(i)) + '=' + size_text(loop.buffers[i].bytes);
  const char *separator = ": ";
  for (const Action &action : loop.step) {
    text += separator + std::visit([](const auto &one) { return words(one); }, action);
    separator = ", ";
  }
  return text;
}

} // namespace clcl::modelled
