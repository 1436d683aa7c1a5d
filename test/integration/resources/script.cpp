#include "resources/script.hpp"

#include "clcl_backend.hpp"

#include <sstream>

namespace clcl::test {
namespace {

const std::string script_kernels = R"(
// Updates in place, with a small table.
kernel void mix_in(global uint *io, global const uint *in, constant uint *table) {
  size_t i = get_global_id(0);
  io[i] = 3 * io[i] + in[i] + table[in[i] % 16];
}
// Reads a halo of one row, and leaves the first and the last row alone.
kernel void relax(global const uint *in, global uint *out, int width, int height) {
  int x = get_global_id(0), y = get_global_id(1), i = y * width + x;
  if (y > 0 && y < height - 1) out[i] = in[i - width] + 5 * in[i] + (in[i + width] ^ in[i + 1]);
}
// Strided: an item has one element in each of four rows.
kernel void columns(global uint *io, int width) {
  for (int row = 0; row < 4; row++) io[row * width + get_global_id(0)] += row + get_global_id(0);
}
kernel void tally(global const uint *in, global uint *bins, int count) {
  uint value = in[get_global_id(0)];
  atomic_add(&bins[value % count], value);
}
// Items that meet store the same value.
kernel void mark(global const uint *in, global uint *marks, int count) {
  uint place = in[get_global_id(0)] % count;
  marks[place] = 7 * place + 1;
}
kernel void never_split(volatile global uint *io) { io[get_global_id(0)] += 1; }
)";

Case load_script(std::string_view commands) {
  std::string text = script_kernels;
  std::istringstream lines{std::string(commands)};
  for (std::string line; std::getline(lines >> std::ws, line);) text += "//: " + line + '\n';
  Case result = load_case(ScratchFolder().write("script.cl", text));
  // One source for all scripts is compiled only once.
  result.source = script_kernels;
  return result;
}

} // namespace

Program script_program(const Context &context) {
  return Program::from_source(context, script_kernels);
}

Script::Script(std::string_view commands)
    : case_(load_script(commands)), expected_(replay(case_, *make_plain_backend(case_))) {}

std::string Script::difference(const Context &context, const Program &program,
                               std::string_view schedule) const {
  ClclBackend backend(context, program, Schedule(schedule));
  return first_difference(case_, expected_, replay(case_, backend));
}

} // namespace clcl::test
