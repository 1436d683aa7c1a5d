#include "sequence.hpp"

#include "kernel.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <sstream>

namespace clcl::test {
namespace {

std::string indented(const std::string &source) {
  std::istringstream lines(source);
  std::string text;
  std::ptrdiff_t depth = 0;
  for (std::string line; std::getline(lines, line);) {
    text += std::string(2 * (depth - (line.starts_with('}') ? 1 : 0)), ' ') + line + '\n';
    depth += std::ranges::count(line, '{') - std::ranges::count(line, '}');
  }
  return text;
}

class SequenceWriter {
public:
  explicit SequenceWriter(std::uint64_t seed)
      : dice_(seed), size_(largest_zone + dice_.between(0, 1200)) {}

  std::string write() {
    std::string source;
    for (const char *kind : {"base", "extended"})
      source += code("#pragma OPENCL EXTENSION cl_khr_int64_$0_atomics : enable\n", {kind});
    std::vector<Draft> drafts;
    std::vector<int> turns;
    for (int k = 0; k < kernels_in_sequence; k++) {
      source += '\n' + indented(write_kernel(drafts.emplace_back(dice_, code("k$0", {k}), size_)));
      turns.insert(turns.end(), 2, k);
    }
    dice_.shuffle(turns);

    data_ = code("//: options -w\n//: data order int $0 shuffled\n", {order_length});
    for (int b = 0; b < buffer_count; b++)
      data_ += code("//: data b$0 char $1 below 256\n", {b, size_});
    std::string commands;
    for (const int k : turns) {
      commands += launch(drafts[k]);
      if (dice_.one_in(4)) commands += host_command();
    }
    return data_ + commands + source;
  }

private:
  std::string name_of(const Span &view, int buffer) {
    if (view.begin == 0 && view.end == size_) return code("b$0", {buffer});
    std::string name = code("b$0_$1_$2", {buffer, view.begin, view.end});
    if (views_.insert(name).second)
      data_ += code("//: view $0 b$1 $2 $3\n", {name, buffer, view.begin, view.end - view.begin});
    return name;
  }

  std::string launch(const Draft &draft) {
    const Shape &shape = draft.shape;
    std::string global, local, offset;
    for (int d = 0; d < shape.dimensions; d++) {
      const bool fewer = !shape.open && dice_.one_in(4);
      const int groups = fewer ? dice_.between(1, shape.groups[d]) : shape.groups[d];
      const char *pattern = d == 0 ? "$0" : "x$0";
      global += code(pattern, {groups * shape.local[d]});
      local += code(pattern, {shape.local[d]});
      offset += code(pattern, {shape.offset[d]});
    }
    std::string text = code("//: run $0 $1", {draft.name, global});
    if (!shape.open) text += " by " + local;
    if (shape.offset[0] != 0) text += " from " + offset;
    text += " with";

    std::vector<int> buffers(buffer_count);
    std::iota(buffers.begin(), buffers.end(), 0);
    dice_.shuffle(buffers);
    for (const Parameter &parameter : draft.parameters)
      text += ' ' + (parameter.view ? name_of(*parameter.view, buffers[parameter.view->buffer])
                                    : parameter.draw(dice_));
    return text + '\n';
  }

  std::string host_command() {
    const int buffer = dice_.below(buffer_count), count = dice_.between(1, size_);
    const int first = dice_.between(0, size_ - count);
    switch (dice_.below(3)) {
    case 0: return code("//: set b$0 $1 $2\n", {buffer, first, dice_.below(256)});
    case 1: return code("//: get b$0 $1 $2\n", {buffer, first, count});
    default:
      return code("//: copy b$0 $1 b$2 $3 $4\n", {buffer, first, (buffer + 1) % buffer_count,
                                                  dice_.between(0, size_ - count), count});
    }
  }

  Dice dice_;
  int size_; ///< Of each buffer.
  std::string data_;
  std::set<std::string> views_;
};

} // namespace

std::string write_sequence(std::uint64_t seed) { return SequenceWriter(seed).write(); }

} // namespace clcl::test
