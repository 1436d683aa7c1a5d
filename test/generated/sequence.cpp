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

/// These leave a buffer's address in the second word of a table, for a later launch to follow.
constexpr const char *note_kernels = R"(
typedef struct { long tag; global uchar *at; } Note;
kernel void note_pointer(global Note *table, global uchar *p) {
  if (get_global_id(0) == 3) table->at = p;
}
kernel void note_number(global ulong *table, global uchar *p) {
  if (get_global_id(0) == 0) table[1] = (ulong)p;
}
)";

/// Replaces a list, whose order is open, by the sum of its entries, or by their number if some did
/// not fit.
constexpr const char *digest_kernel = R"(
kernel void digest(global uint *list, int limit, global uint *digests) {
  *digests = *digests * 31 + *list;
  for (int i = 1; i <= limit; i++) *digests += *list > limit ? list[i] != 0 : list[i], list[i] = 0;
  *list = 0;
}
)";

/// Seeds that run under a cap on memory have none. Any 12 seeds in a row have each.
Extras extras_of(std::uint64_t seed) {
  if (is_capped(seed)) return {};
  return {.images = seed % 5 < 2,
          .units = seed % 3 == 1,
          .addresses = seed % 7 < 2,
          .hazards = seed % 3 == 0};
}

class SequenceWriter {
public:
  explicit SequenceWriter(std::uint64_t seed)
      : random_(seed), extras_(extras_of(seed)), size_(largest_zone + random_.between(0, 1200)) {}

  std::string write() {
    std::vector<Draft> drafts;
    std::vector<int> turns;
    std::string source;
    const int units = extras_.units ? random_.between(2, 4) : 1;
    for (int unit = 0; unit < units; unit++) {
      if (unit != 0) source += "\n//: unit\n";
      for (const char *kind : {"base", "extended"})
        source += code("#pragma OPENCL EXTENSION cl_khr_int64_$0_atomics : enable\n", {kind});
      if (extras_.units) source += private_names(unit, (unit + 1) % units);
      for (int k = unit; k < kernels_in_sequence; k += units) {
        Draft &draft = drafts.emplace_back(random_, code("k$0", {k}), size_, extras_);
        if (extras_.units)
          draft.opening = code("h = from_unit$0(h) ^ from_unit$1(h + sizeof(Pair)) ^ fold(h);\n",
                               {unit, (unit + 1) % units});
        source += '\n' + indented(write_kernel(draft));
        turns.insert(turns.end(), 2, int(drafts.size()) - 1);
      }
    }
    if (extras_.addresses) source += note_kernels;
    if (extras_.hazards) source += digest_kernel;
    random_.shuffle(turns);

    data_ = code("//: options -w\n//: data order int $0 shuffled\n", {order_length});
    for (int b = 0; b < buffer_count; b++)
      data_ += code("//: data b$0 char $1 below 256\n", {b, size_});
    for (int m = 0; extras_.images && m < image_count; m++)
      data_ += code("//: image m$0 $1 $2x$3 below 256\n",
                    {m, random_.pick({"char", "short", "int"}), image_width, image_height});
    if (extras_.hazards)
      data_ += code("//: data list int $0 all 0\n//: data digests int 1 all 0\n//: data sums float "
                    "$1 below 9\n",
                    {list_length + 1, sum_count});
    for (const int k : turns) {
      commands_.push_back(launch(drafts[k]));
      if (drafts[k].list_limit != 0)
        commands_.back() += code("//: run digest 1 with list $0 digests\n", {drafts[k].list_limit});
      if (random_.one_in(4)) commands_.push_back(host_command());
    }
    return std::accumulate(commands_.begin(), commands_.end(), data_) + source;
  }

private:
  /// Every unit gives these names a meaning of its own, and exports a function that uses them all.
  /// A pragma that one unit leaves in force must not reach the next.
  std::string private_names(int unit, int other) {
    return code("$0typedef struct { uchar first; $1 second; } Pair;\n"
                "enum { Turn = $2 };\n#define TWIST $3\nstatic constant uint key = $4;\n"
                "static uint stir(uint h) { return h * TWIST + (key >> Turn); }\n"
                "static uint __attribute__((overloadable)) fold($5 v) { return v + sizeof v; }\n"
                "uint from_unit$6(uint h) { return stir(h) + fold(h >> 3) * sizeof(Pair); }\n"
                "uint from_unit$7(uint h);\n",
                {random_.pick({"", "#pragma pack(1)\n", "#pragma pack(push, 2)\n"}),
                 scalars[random_.between(1, 3)].name, random_.below(8), 2 * random_.below(500) + 1,
                 random_.below(1 << 30), scalars[random_.below(4)].name, unit, other});
  }

  /// Has an earlier launch leave the address of `view` in a new table, and returns its name. Other
  /// commands may move the buffer's contents before the address is followed.
  std::string noted(const std::string &kernel, const std::string &view) {
    std::string table = code("t$0", {tables_++});
    data_ += code("//: addresses $0 2\n", {table});
    commands_.insert(commands_.begin() + random_.below(commands_.size() + 1),
                     code("//: run $0 4 by 1 with $1 $2\n", {kernel, table, view}));
    return table;
  }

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
      const bool fewer = !shape.open && random_.one_in(4);
      const int groups = fewer ? random_.between(1, shape.groups[d]) : shape.groups[d];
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
    random_.shuffle(buffers);
    for (const Parameter &parameter : draft.parameters) {
      const std::string argument = parameter.view
                                       ? name_of(*parameter.view, buffers[parameter.view->buffer])
                                       : parameter.draw(random_);
      text += ' ' + (parameter.noted_by.empty() ? argument : noted(parameter.noted_by, argument));
    }
    return text + '\n';
  }

  std::string host_command() {
    const int buffer = random_.below(buffer_count), count = random_.between(1, size_);
    const int first = random_.between(0, size_ - count);
    switch (random_.below(3)) {
    case 0: return code("//: set b$0 $1 $2\n", {buffer, first, random_.below(256)});
    case 1: return code("//: get b$0 $1 $2\n", {buffer, first, count});
    default:
      return code("//: copy b$0 $1 b$2 $3 $4\n", {buffer, first, (buffer + 1) % buffer_count,
                                                  random_.between(0, size_ - count), count});
    }
  }

  Random random_;
  Extras extras_;
  int size_; ///< Of each buffer.
  std::string data_;
  std::vector<std::string> commands_;
  std::set<std::string> views_;
  int tables_ = 0;
};

} // namespace

std::string write_sequence(std::uint64_t seed) { return SequenceWriter(seed).write(); }

} // namespace clcl::test
