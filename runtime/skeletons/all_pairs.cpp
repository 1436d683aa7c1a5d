#include "skeletons/call.hpp"

#include <algorithm>
#include <climits>
#include <fmt/core.h>

namespace clcl::skeletons {
namespace {

constexpr std::size_t pairs_group_side = 16;
constexpr std::size_t largest_tiled_element = 32;

constexpr std::string_view zip_reduce = R"(
#define $ZIP($x, $y) $function($x, $y $EXTRAS)
#define $Z($k) $ZIP($a[$k], $b[$k])
$out_t $pair(global const $a_t *$a, global const $b_t *$b, int $length $EXTRA_PARAMETERS) {
  $out_t $sum = $Z(0);
  int $k = 1;
  for (; $k < $length - 3; $k += 4)
    $sum = $reduce($sum, $reduce($reduce($Z($k), $Z($k + 1)), $reduce($Z($k + 2), $Z($k + 3))));
  for (; $k < $length; ++$k) $sum = $reduce($sum, $Z($k));
  return $sum;
}
)";

constexpr std::string_view pairs_head = R"(
$KERNEL()(global $out_t *$out, global const $a_t *$a, global const $b_t *$b, ulong $n, ulong $m,
          int $d $REST) {
  const ulong $top = $ROW * $BLOCK, $left = get_group_id(0) * $BLOCK;
  const int $lx = get_local_id(0), $ly = get_local_id(1);
)";

constexpr std::string_view plain_pairs = R"(
  for (int $y = 0; $y < $BLOCK; $y += $SIDE)
    for (int $x = 0; $x < $BLOCK; $x += $SIDE) {
      const ulong $i = $top + $y + $ly, $j = $left + $x + $lx;
      if ($i < $n && $j < $m) $out[$i * $m + $j] = $pair($a + $i * $d, $b + $j * $d, $d $EXTRAS);
    }
})";

/// Each work-item keeps `$EACH` x `$EACH` sums. Beyond the last row, it repeats that row.
constexpr std::string_view tiled_pairs = R"(
#define $EACH ($BLOCK / $SIDE)
#define $FOR($r) _Pragma("unroll") for (int $r = 0; $r < $EACH; ++$r)
#define $A($r, $k) $a[min($top + $r * $SIDE + $ly, $n - 1) * $d + $k]
#define $B($r, $k) $b[min($left + $r, $m - 1) * $d + $k]
#define $STEP($k) $FOR($r) $FOR($c) $sums[$r][$c] = \
    $reduce($sums[$r][$c], $ZIP($as[$k][$r * $SIDE + $ly], $bs[$k][$c * $SIDE + $lx]))
  local $a_t $as[$SIDE][$BLOCK + 1];
  local $b_t $bs[$SIDE][$BLOCK + 1];
  $out_t $sums[$EACH][$EACH];
  $FOR($r) $FOR($c) $sums[$r][$c] = $ZIP($A($r, 0), $B($c * $SIDE + $lx, 0));
  for (long $done = 0; $done < $d; $done += $SIDE) {
    if ($done + $lx < $d) $FOR($r) {
      $as[$lx][$r * $SIDE + $ly] = $A($r, $done + $lx);
      $bs[$lx][$r * $SIDE + $ly] = $B($r * $SIDE + $ly, $done + $lx);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if ($done != 0 && $done + $SIDE <= $d) {
#pragma unroll 4
      for (int $k = 0; $k < $SIDE; ++$k) $STEP($k);
    } else {
      for (int $k = $done == 0; $k < $SIDE && $done + $k < $d; ++$k) $STEP($k);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  $FOR($r) $FOR($c) {
    const ulong $i = $top + $r * $SIDE + $ly, $j = $left + $c * $SIDE + $lx;
    if ($i < $n && $j < $m) $out[$i * $m + $j] = $sums[$r][$c];
  }
})";

/// Adds the reduce function's text, without the declarations that both texts start with.
void write_reducer(Source &source, const Call &call) {
  const std::string_view text = call.text(1).source;
  const auto [shared, macro] = join_texts(call.text(0).source, text);
  if (!macro.empty())
    call.fail(CL_BUILD_PROGRAM_FAILURE,
              fmt::format("both texts use '{}', which one makes a macro; define it in a start "
                          "that they have in common, or rename it",
                          macro));
  const std::string &name = call.function(1).name;
  const bool clash = name == call.function(0).name && shared < call.function(1).end;
  if (clash) source.verbatim(fmt::format("#define {} clcl_reduce\n", name));
  source.verbatim(quote(text, call.text(1).label, shared));
  source.verbatim((clash ? "#undef " : "#define clcl_reduce ") + name + '\n');
}

struct Pairing {
  bool tiled = false;
  std::size_t side = 1;  ///< Of a work-group.
  std::size_t block = 1; ///< The side of the square that it computes.
};

Pairing choose_pairing(const Call &call, std::size_t largest_element) {
  if (!call.wide()) return {false, 1, pairs_group_side};
  // A tile calls the function for pairs that do not exist, which must have no effect.
  const bool tiled = call.has_two_functions() && call.tuning().tiled.value_or(true) &&
                     largest_element <= largest_tiled_element &&
                     std::ranges::count(call.signature().written, true) == 0;
  const bool blocked =
      tiled && largest_element <= 8 && call.signature(0).light && call.signature(1).light;
  return {tiled, pairs_group_side, pairs_group_side * (blocked ? 4 : 1)};
}

Source write_pairs(const Call &call, const Pairing &pairing) {
  Source source = call.source(2);
  if (call.has_two_functions()) write_reducer(source, call);
  source.type("out_t", call.function().result)
      .type("a_t", call.function().parameters[0].type)
      .type("b_t", call.function().parameters[1].type)
      .constant("SIDE", pairing.side)
      .constant("BLOCK", pairing.block)
      .code(call.has_two_functions() ? zip_reduce : "#define $pair $function\n");
  return source.code(pairs_head).code(pairing.tiled ? tiled_pairs : plain_pairs);
}

} // namespace
} // namespace clcl::skeletons

void clcl::detail::Skeleton::run_all_pairs(Container &out, const Container &left,
                                           const Container &right, const void *identity,
                                           Extras extras) const {
  using namespace skeletons;
  using Expected = Call::Expected;
  const std::array inputs{&left, &right};
  Call call(*this, inputs, extras);
  const Type result = Store::type(out);
  const Type a = Store::type(left);
  const Type b = Store::type(right);
  if (call.has_two_functions()) {
    call.check(result, std::array{Expected{a}, Expected{b}});
    call.check(result, std::array{Expected{result}, Expected{result}}, 1);
  } else {
    call.check(result, std::array{Expected{a, Call::Form::Row}, Expected{b, Call::Form::Row},
                                  Expected{type_of<cl_int>()}});
    if (call.signature().written[0] || call.signature().written[1])
      call.fail(CL_INVALID_ARG_VALUE, "it writes to the rows of its inputs");
  }
  const cl_ulong n = Store::rows(left);
  const cl_ulong m = Store::rows(right);
  const std::size_t length = Store::columns(left);
  if (length != Store::columns(right))
    call.fail(CL_INVALID_VALUE, fmt::format("the inputs' rows have {} and {} elements", length,
                                            Store::columns(right)));
  if (length > INT_MAX) call.fail(CL_INVALID_VALUE, "the rows' length does not fit an int");
  const bool nothing_to_reduce = length == 0 && call.has_two_functions();
  if (nothing_to_reduce && identity == nullptr && n * m != 0)
    call.fail(CL_INVALID_VALUE, "the rows are empty, and no identity was given");

  call.produce(out, n, m, false, [&](const Container &, const Buffer &buffer) {
    if (nothing_to_reduce) return buffer.fill(identity, result.size);
    const Pairing pairing = choose_pairing(call, std::max({result.size, a.size, b.size}));
    const auto &kernels = call.kernels({pairing.tiled, pairing.side, pairing.block}, {""},
                                       [&] { return write_pairs(call, pairing); });
    // Empty rows are never read, so any buffer will do.
    call.launch(
        kernels[0],
        {ceil_div(n, pairing.block), pairing.side, ceil_div(m, pairing.block), pairing.side},
        {buffer, length != 0 ? Store::lend(left, false) : buffer,
         length != 0 ? Store::lend(right, false) : buffer, n, m, cl_int(length)});
  });
}
