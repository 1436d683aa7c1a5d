// Map-overlap. A vector counts as a matrix of one row.
//
// The user's function takes a private pointer, and at the border it gets a gathered window. A
// second copy of it, whose pointer is `global` or `local`, reads all other windows where they lie.
#include "plan/merge_plan.hpp"
#include "skeletons/call.hpp"

#include <fmt/core.h>

namespace clcl::skeletons {
namespace {

constexpr std::size_t largest_window_bytes = 256 << 10;
constexpr std::size_t largest_tile_bytes = 32 << 10;
constexpr std::size_t largest_window_to_unroll = 121;
/// Caches serve smaller windows without the barrier that a tile needs.
constexpr std::size_t least_window_to_tile = 10;
/// Each wide work-item computes this many elements, so that a tile is large beside its halo.
constexpr std::size_t elements_an_item = 4;

constexpr std::string_view stencil_head = R"(
$in_t $fetch(global const $in_t *$in, long $h, long $w, $in_t $neutral, long $y, long $x) {
#if $NEAREST
  return $in[clamp($y, 0L, $h - 1) * $w + clamp($x, 0L, $w - 1)];
#else
  if ($y >= 0 && $y < $h && $x >= 0 && $x < $w) return $in[$y * $w + $x];
  return $neutral;
#endif
}
$out_t $gathered(global const $in_t *$in, long $h, long $w, $in_t $neutral, long $y, long $x
                 $EXTRA_PARAMETERS) {
  $in_t $window[(2 * $RY + 1) * $stride];
  for (int $i = 0; $i <= 2 * $RY; ++$i)
    for (int $j = 0; $j <= 2 * $RX; ++$j)
      $window[$i * $stride + $j] = $fetch($in, $h, $w, $neutral, $y + $i - $RY, $x + $j - $RX);
  return $function($window + $RY * $stride + $RX $EXTRAS);
}
#define $GATHERED($y, $x) $out[($y) * $w + ($x)] = $gathered($in, $h, $w, $neutral, $y, $x $EXTRAS)
#define $IN_PLACE($y, $x) $out[($y) * $w + ($x)] = $direct($w, $in + ($y) * $w + ($x) $EXTRAS)
$KERNEL()(global $out_t *restrict $out, global const $in_t *$in, long $h, long $w, $in_t $neutral,
          long $span $REST) {
)";

constexpr std::string_view narrow_stencil = R"(
#if $MATRIX
  const long $left = 0, $length = $w;
  for (long $i = 0; $i < $span && (long)$ROW * $span + $i < $h; ++$i) {
    const long $y = (long)$ROW * $span + $i;
#else
  const long $left = (long)$ROW * $span, $length = $span, $y = 0;
  {
#endif
#if $DIRECT
    if ($y >= $RY && $y < $h - $RY) {
      const long $skip = $left < $RX ? $RX - $left : 0;
      for (long $k = 0; $k < $length && $left + $k < $RX && $left + $k < $w; ++$k)
        $GATHERED($y, $left + $k);
      for (long $k = $skip; $k < $length && $left + $k < $w - $RX; ++$k) $IN_PLACE($y, $left + $k);
      for (long $x = max($w - $RX, (long)$RX); $x < $w; ++$x)
        if ($x >= $left && $x < $left + $length) $GATHERED($y, $x);
    } else
#endif
      for (long $k = 0; $k < $length && $left + $k < $w; ++$k) $GATHERED($y, $left + $k);
  }
})";

constexpr std::string_view wide_stencil = R"(
  const int $lx = get_local_id(0), $ly = get_local_id(1);
#if $MATRIX
  const long $top = $ROW * $TILE_H, $left = get_group_id(0) * $TILE_W;
#else
  const long $top = 0, $left = $ROW * $TILE_W;
#endif
#if $TILED
  enum { $rows = $TILE_H + 2 * $RY, $pitch = $TILE_W + 2 * $RX };
  local $in_t $tile[$rows * $pitch];
  for (int $i = 0; $i < $rows; $i += $GROUP_H)
    for (int $j = 0; $j < $pitch; $j += $GROUP_W)
      if ($i + $ly < $rows && $j + $lx < $pitch)
        $tile[($i + $ly) * $pitch + $j + $lx] =
            $fetch($in, $h, $w, $neutral, $top + $i + $ly - $RY, $left + $j + $lx - $RX);
  barrier(CLK_LOCAL_MEM_FENCE);
#endif
  for (int $i = 0; $i < $TILE_H / $GROUP_H; ++$i)
    for (int $j = 0; $j < $TILE_W; $j += $GROUP_W) {
      const int $row = $ly * ($TILE_H / $GROUP_H) + $i;
      const long $y = $top + $row, $x = $left + $j + $lx;
      if ($y < $h && $x < $w) {
#if $TILED
        $out[$y * $w + $x] = $direct($pitch, $tile + ($row + $RY) * $pitch + $j + $lx + $RX $EXTRAS);
#else
#if $DIRECT
        if ($y >= $RY && $y < $h - $RY && $x >= $RX && $x < $w - $RX)
          $IN_PLACE($y, $x);
        else
#endif
          $GATHERED($y, $x);
#endif
      }
    }
})";

struct Stencil {
  bool matrix;
  bool nearest;
  std::size_t radius;
  bool tiled = false;

  std::size_t radius_down() const { return matrix ? radius : 0; }
  std::size_t window() const { return (2 * radius_down() + 1) * (2 * radius + 1); }
  std::size_t group_width() const { return matrix ? 32 : wide_group; }
  std::size_t group_height() const { return wide_group / group_width(); }
  std::size_t tile_width() const { return group_width() * (matrix ? 1 : elements_an_item); }
  std::size_t tile_height() const { return matrix ? group_height() * elements_an_item : 1; }
  std::size_t tile() const {
    return (tile_height() + 2 * radius_down()) * (tile_width() + 2 * radius);
  }
};

/// The user's text, with `$in_t` and `$out_t`.
Source stencil_source(const Call &call, unsigned dimensions) {
  Source source = call.source(dimensions);
  source.type("in_t", call.function().parameters[0].type).type("out_t", call.function().result);
  return source;
}

/// Adds `$direct`, the copy of the function that reads in place.
void write_direct(Source &source, const Call &call, const Stencil &stencil) {
  const Function &function = call.function();
  source.code(stencil.tiled ? "$out_t $direct(int $stride, local const $in_t *"
                            : "$out_t $direct(long $stride, global const $in_t *");
  source.verbatim(function.parameters[0].name);
  for (const Parameter &parameter : std::span(function.parameters).subspan(1))
    source.verbatim(fmt::format(", {} {}", parameter.declared, parameter.name));
  // PoCL leaves loops over the window rolled unless it is told, and then cannot vectorise a row.
  const std::string &text = call.text().source;
  const bool unroll =
      stencil.window() <= largest_window_to_unroll && text.find("unroll") == std::string::npos;
  source.code(unroll ? ")\n#define for _Pragma(\"unroll\") for\n" : ")\n")
      .verbatim(quote(text, call.text().label, function.body, function.end))
      .code("#undef for\n");
}

/// Throws if the function is certain to read beyond the radius, whatever its arguments. It is
/// analysed at the centre of a square that is far larger than any window.
void check_radius(const Call &call, Stencil stencil) {
  constexpr std::uint64_t side = 1 << 20;
  constexpr std::uint64_t centre = side / 2 * side + side / 2;
  stencil.tiled = false;
  Source source = stencil_source(call, 1);
  write_direct(source, call, stencil);
  source.code(fmt::format("kernel void $reach(global const $in_t *$in, global $out_t *$out $REST) "
                          "{{ *$out = $direct({}, $in + {} $EXTRAS); }}\n",
                          side, centre));
  const metadata::Program program = analyse(call.context(), source.text()).metadata;
  const metadata::Kernel &reach = program.kernels.back();
  const std::uint64_t element = call.signature().parameters[0].size;
  const plan::Region window(plan::Stripes{
      (centre - stencil.radius_down() * side - stencil.radius) * element,
      (2 * stencil.radius + 1) * element, side * element, 2 * stencil.radius_down() + 1});
  std::vector<metadata::Argument> arguments(reach.parameters.size());
  arguments[0].buffer_size = side * side * element;
  const plan::Region beyond =
      metadata::evaluate(plan::certain_as_writes(reach), {}, arguments, {})[0].must_write - window;
  if (beyond.empty()) return;
  const std::uint64_t index = beyond.hull().begin / element;
  const std::string &name = call.function().parameters[0].name;
  call.fail(CL_INVALID_VALUE,
            fmt::format("it reads {}, but the radius is {}",
                        stencil.matrix ? fmt::format("at({}, {}, {})", name,
                                                     std::int64_t(index / side - side / 2),
                                                     std::int64_t(index % side - side / 2))
                                       : fmt::format("{}[{}]", name, std::int64_t(index - centre)),
                        stencil.radius));
}

Source write_stencil(const Call &call, const Stencil &stencil, bool direct) {
  Source source = stencil_source(call, call.wide() && stencil.matrix ? 2 : 1);
  source.constant("MATRIX", stencil.matrix ? 1 : 0)
      .constant("NEAREST", stencil.nearest ? 1 : 0)
      .constant("DIRECT", direct ? 1 : 0)
      .constant("TILED", direct && stencil.tiled ? 1 : 0)
      .constant("RX", stencil.radius)
      .constant("RY", stencil.radius_down())
      .constant("GROUP_W", stencil.group_width())
      .constant("GROUP_H", stencil.group_height())
      .constant("TILE_W", stencil.tile_width())
      .constant("TILE_H", stencil.tile_height());
  if (direct) write_direct(source, call, stencil);
  return source.code(stencil_head).code(call.wide() ? wide_stencil : narrow_stencil);
}

const Kernel &stencil_kernel(Call &call, const Stencil &stencil) {
  const auto build = [&](bool direct) -> const Kernel & {
    return call.kernels({call.wide(), stencil.matrix, stencil.tiled}, {""}, [&] {
      direct = direct && can_be_repeated(call.text().source, call.function());
      if (direct) check_radius(call, stencil);
      return write_stencil(call, stencil, direct);
    })[0];
  };
  try {
    return build(true);
  } catch (const Error &error) {
    // A function that hands its pointer on works only with private windows.
    if (error.code() != CL_BUILD_PROGRAM_FAILURE) throw;
    return build(false);
  }
}

} // namespace
} // namespace clcl::skeletons

void clcl::detail::Skeleton::run_overlap(Container &out, const Container &in, bool matrix,
                                         std::size_t radius, const void *neutral,
                                         Extras extras) const {
  using namespace skeletons;
  const std::array inputs{&in};
  const Type &type = Store::type(in);
  Stencil stencil{matrix, neutral == nullptr, radius};
  if (radius > largest_window_bytes || stencil.window() * type.size > largest_window_bytes)
    throw Error(CL_INVALID_VALUE,
                fmt::format("map_overlap: a radius of {} makes a window of over {} KiB", radius,
                            largest_window_bytes >> 10));
  Call call(*this, inputs, extras,
            fmt::format("enum {{ clcl_stride = {} }};\n#define at(p, row, column) "
                        "(p)[(int)(row) * clcl_stride + (int)(column)]\n",
                        2 * radius + 1));
  call.check(Store::type(out), std::array{Call::Expected{type, Call::Form::Window}});
  stencil.tiled = call.wide() && stencil.tile() * type.size <= largest_tile_bytes &&
                  call.tuning().tiled.value_or(stencil.window() >= least_window_to_tile);

  const auto compute = [&](const Container &, const Buffer &buffer) {
    const std::size_t rows = Store::rows(in);
    const cl_ulong height = matrix ? rows : 1;
    const cl_ulong width = matrix ? Store::columns(in) : rows;
    const cl_ulong span = !call.wide() ? narrow_span(rows)
                          : matrix     ? stencil.tile_height()
                                       : stencil.tile_width();
    Groups groups{ceil_div(rows, span)};
    if (call.wide() && matrix)
      groups = {groups.rows, stencil.group_height(), ceil_div(width, stencil.tile_width()),
                stencil.group_width()};
    else if (call.wide())
      groups = {.rows = groups.rows, .height = wide_group, .grain = wide_grain(rows) / span};
    const std::vector<std::byte> unused(neutral != nullptr ? 0 : type.size);
    call.launch(stencil_kernel(call, stencil), groups,
                {buffer, Store::lend(in, false), height, width,
                 Argument(neutral != nullptr ? neutral : unused.data(), type.size), span});
  };
  call.produce(out, Store::rows(in), Store::columns(in), false, compute);
}
