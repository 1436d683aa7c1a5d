// A kernel while it is being written: its shape, its parameters and the bytes that it may touch.
#pragma once

#include "random.hpp"

#include <array>
#include <functional>
#include <map>
#include <optional>

namespace clcl::test {

/// A sequence has this many buffers, all of one size, so that any may take another's place.
inline constexpr int buffer_count = 7;
/// No zone is larger, and no buffer smaller.
inline constexpr int largest_zone = 3072;
/// The buffer `order` holds the numbers below this, shuffled, and is never written.
inline constexpr int order_length = 256;

/// The images `m0` and so on, if a sequence has any.
inline constexpr int image_count = 3, image_width = 44, image_height = 30;

/// The buffer `list` has a counter and room for this many entries, and `sums` has this many floats.
inline constexpr int list_length = 300, sum_count = 24;

/// What a sequence has besides buffers and one source.
struct Extras {
  bool images = false;
  bool units = false;
  bool addresses = false;
  /// Lists, float sums, `volatile`, `printf`, and loops whose ends are masked or in a buffer.
  bool hazards = false;
};

/// The largest launch of a kernel. Any other has fewer groups and is the same otherwise.
struct Shape {
  int dimensions = 1;
  std::array<int, 3> local{1, 1, 1}, groups{1, 1, 1};
  std::array<std::uint64_t, 3> offset{};
  bool open = false; ///< The local size is left open, so the kernel must not depend on it.

  int group_size() const { return local[0] * local[1] * local[2]; }
};

struct Scalar {
  const char *name;
  int width;
};
inline constexpr Scalar scalars[] = {{"uchar", 1}, {"ushort", 2}, {"uint", 4}, {"ulong", 8}};

/// Bytes of one of the sequence's buffers.
struct Span {
  int buffer = 0, begin = 0, end = 0;
};

struct Parameter {
  std::string type, name;
  std::optional<Span> view;
  /// Without a view: draws an argument in the notation of test/cases.
  std::function<std::string(Random &)> draw;
  /// If set, the argument is a table in whose second word this kernel has left the view's address.
  std::string noted_by = {};
};

/// The bytes that one statement uses. Zones of a kernel overlap only if neither is written.
struct Zone {
  Span span;
  bool written = false;
  std::string space = "global";
  std::optional<std::size_t> parameter; ///< The latest one that reaches it.
  std::vector<Zone> twin;               ///< At most one like it, which any access may use instead.
};

class Draft {
public:
  Draft(Random &random, std::string name, int buffer_size, Extras extras);

  /// A name that the program does not have yet.
  std::string fresh(std::string_view stem);
  /// Adds a parameter and returns its name.
  std::string parameter(std::string type, std::function<std::string(Random &)> draw);
  /// An `int` expression for `value`: a literal, a macro, or all or part of an argument.
  std::string number(int value);

  /// May be called one time less than there are buffers. The zone starts at a multiple of
  /// `alignment`.
  Zone reserve(int size, int alignment, bool written);
  /// A pointer to the zone's start, by way of some parameter of some type.
  std::string pointer(Zone &zone, const std::string &type);
  /// A pointer to the start of one of two zones. Which one may depend on the work-item's `h`.
  std::string either_pointer(Zone &zone, const std::string &type);

  Random &random;
  const std::string name;
  const Extras extras;
  Shape shape;
  std::vector<Parameter> parameters;
  std::string helpers; ///< What precedes the kernel.
  std::string opening; ///< Statements that change `h` before all others.
  std::string locals;  ///< Its `local` variables.
  int list_limit = 0;  ///< The most entries that it puts into `list`.

private:
  std::optional<Span> beside_another(int size, int alignment, bool written);
  Zone place(int size, int alignment, bool written);
  /// Turns the latest parameter into a table that holds its address.
  void pass_through_table();
  std::string start_of(Zone &zone, const std::string &type);

  int buffer_size_, buffers_used_ = 0, names_ = 0;
  bool has_twins_ = false;
  std::vector<Zone> zones_;
  /// By parameter with a view: the type and the text of the pointer to its start.
  std::map<std::size_t, std::pair<std::string, std::string>> starts_;
};

} // namespace clcl::test
