// Reduce and scan. Both combine only neighbouring runs, the earlier one on the left.
#include "skeletons/call.hpp"

#include <algorithm>
#include <bit>
#include <fmt/core.h>

namespace clcl::skeletons {
namespace {

/// Larger elements do not fit the local memory that every device has.
constexpr std::size_t largest_wide_element = 32;

constexpr std::string_view fold_helpers = R"(
#define $F($a, $b) $function($a, $b $EXTRAS)
#define $F4($p) $F($F(($p)[0], ($p)[1]), $F(($p)[2], ($p)[3]))
#define $PAD($i) (($i) + ($i) / 32)
)";

constexpr std::string_view local_fold = R"(
$t $fold(local const $t *$from, uint $first, uint $count, uint $limit $EXTRA_PARAMETERS) {
  $t $sum = $from[$PAD($first)];
  for (uint $k = 1; $k < $count; ++$k)
    if ($first + $k < $limit) $sum = $F($sum, $from[$PAD($first + $k)]);
  return $sum;
}
)";

/// A tree over 16 elements leaves one step in 16 waiting for the one before.
constexpr std::string_view narrow_reduce =
    R"((global $t *$out, global const $t *$in, ulong $n, ulong $span $REST) {
  const ulong $first = $ROW * $span;
  $t $sum = $in[$first];
  ulong $k = 1;
#if $LIGHT
  for (; $k + 16 <= $span && $first + $k + 16 <= $n; $k += 16) {
    global const $t *$p = $in + $first + $k;
    $sum = $F($sum, $F($F($F4($p), $F4($p + 4)), $F($F4($p + 8), $F4($p + 12))));
  }
#endif
  for (; $k < $span && $first + $k < $n; ++$k) $sum = $F($sum, $in[$first + $k]);
  $out[$ROW] = $sum;
}
)";

/// Neighbouring work-items load neighbouring packs, and local memory restores the order.
constexpr std::string_view wide_reduce =
    R"((global $t *$out, global const $t *$in, ulong $n, ulong $span $REST) {
  local $t $parts[$PAD($GROUP * $DEPTH)], $totals[$PAD($GROUP)];
  const uint $l = get_local_id(0), $tile = $GROUP * $DEPTH * $PACK;
  $t $sum;
  for (ulong $done = 0; $done < $span && $ROW * $span + $done < $n; $done += $tile) {
    const ulong $base = $ROW * $span + $done;
#if $PACK > 1
    if ($base + $tile <= $n) {
      union { $bits $all; $t $at[$PACK]; } $packs[$DEPTH];
#pragma unroll
      for (uint $k = 0; $k < $DEPTH; ++$k)
        $packs[$k].$all = ((global const $bits *)($in + $base))[$k * $GROUP + $l];
#pragma unroll
      for (uint $k = 0; $k < $DEPTH; ++$k)
        $parts[$PAD($k * $GROUP + $l)] =
#if $PACK == 4
            $F4($packs[$k].$at);
#else
            $F($packs[$k].$at[0], $packs[$k].$at[1]);
#endif
    } else
#endif
      for (uint $k = 0; $k < $DEPTH; ++$k) {
        const ulong $i = $base + ($k * $GROUP + $l) * $PACK;
        if ($i < $n) {
          $t $part = $in[$i];
          for (uint $j = 1; $j < $PACK; ++$j)
            if ($i + $j < $n) $part = $F($part, $in[$i + $j]);
          $parts[$PAD($k * $GROUP + $l)] = $part;
        }
      }
    const uint $packs = ((uint)min((ulong)$tile, $n - $base) + $PACK - 1) / $PACK;
    const uint $runs = ($packs + $DEPTH - 1) / $DEPTH, $rows = ($runs + 15) / 16;
    barrier(CLK_LOCAL_MEM_FENCE);
    if ($l < $runs) $totals[$PAD($l)] = $fold($parts, $l * $DEPTH, $DEPTH, $packs $EXTRAS);
    barrier(CLK_LOCAL_MEM_FENCE);
    if ($l < $rows) $parts[$l] = $fold($totals, $l * 16, 16, $runs $EXTRAS);
    barrier(CLK_LOCAL_MEM_FENCE);
    if ($l == 0) {
      const $t $total = $fold($parts, 0, 16, $rows $EXTRAS);
      $sum = $done == 0 ? $total : $F($sum, $total);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if ($l == 0) $out[$ROW] = $sum;
}
)";

/// `$before` holds the fold up to the end of each group.
constexpr std::string_view narrow_scan =
    R"((global $t *$out, global const $t *$in, global const $t *$before, ulong $n, ulong $span $REST) {
  const ulong $first = $ROW * $span;
  $t $sum = $in[$first];
  if ($ROW != 0) $sum = $F($before[$ROW - 1], $sum);
  $out[$first] = $sum;
  ulong $k = 1;
#if $LIGHT
  for (; $k + 4 <= $span && $first + $k + 4 <= $n; $k += 4) {
    const ulong $i = $first + $k;
    const $t $a = $in[$i], $b = $F($a, $in[$i + 1]), $c = $F($b, $in[$i + 2]),
             $d = $F($c, $in[$i + 3]);
    $out[$i] = $F($sum, $a);
    $out[$i + 1] = $F($sum, $b);
    $out[$i + 2] = $F($sum, $c);
    $out[$i + 3] = $sum = $F($sum, $d);
  }
#endif
  for (; $k < $span && $first + $k < $n; ++$k)
    $out[$first + $k] = $sum = $F($sum, $in[$first + $k]);
}
)";

constexpr std::string_view wide_scan =
    R"((global $t *$out, global const $t *$in, global const $t *$before, ulong $n, ulong $span $REST) {
  local $t $parts[$PAD($GROUP * $DEPTH)], $totals[$GROUP];
  const uint $l = get_local_id(0), $tile = $GROUP * $DEPTH;
  $t $carry;
  if ($ROW != 0) $carry = $before[$ROW - 1];
  for (ulong $done = 0; $done < $span && $ROW * $span + $done < $n; $done += $tile) {
    const ulong $base = $ROW * $span + $done;
    const uint $count = min((ulong)$tile, $n - $base);
    const bool $active = $l * $DEPTH < $count;
#pragma unroll
    for (uint $k = 0; $k < $DEPTH; ++$k)
      if ($base + $k * $GROUP + $l < $n)
        $parts[$PAD($k * $GROUP + $l)] = $in[$base + $k * $GROUP + $l];
    if ($l == 0 && $base != 0) $parts[0] = $F($carry, $parts[0]);
    barrier(CLK_LOCAL_MEM_FENCE);
    $t $sum;
    if ($active) $totals[$l] = $sum = $fold($parts, $l * $DEPTH, $DEPTH, $count $EXTRAS);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (uint $step = 1; $step < $GROUP; $step *= 2) {
      if ($active && $l >= $step) $sum = $F($totals[$l - $step], $sum);
      barrier(CLK_LOCAL_MEM_FENCE);
      if ($active) $totals[$l] = $sum;
      barrier(CLK_LOCAL_MEM_FENCE);
    }
    if ($active && $l != 0) $sum = $totals[$l - 1];
    for (uint $k = 0; $k < $DEPTH; ++$k) {
      const uint $i = $l * $DEPTH + $k;
      if ($i < $count)
        $parts[$PAD($i)] = $sum = $i == 0 ? $parts[0] : $F($sum, $parts[$PAD($i)]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll
    for (uint $k = 0; $k < $DEPTH; ++$k)
      if ($base + $k * $GROUP + $l < $n)
        $out[$base + $k * $GROUP + $l] = $parts[$PAD($k * $GROUP + $l)];
    if ($l == 0) $carry = $parts[$PAD($count - 1)];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
)";

/// How an input that is not empty is cut into runs, one for each work-group.
struct Runs {
  Runs(const Call &call, const Container &in)
      : element(Store::type(in).size), wide(call.wide() && element <= largest_wide_element),
        pack(wide && call.signature().light ? pack_size(std::array{&in}) : 1), n(in.size()),
        span(wide ? wide_grain(n) : narrow_span(n)) {}

  cl_ulong count() const { return ceil_div(n, span); }
  Groups groups(std::size_t rows) const { return {rows, wide ? wide_group : 1}; }

  Source source(const Call &call) const {
    Source source = call.source();
    source.type("t", call.function().parameters[0].type)
        .constant("LIGHT", call.signature().light ? 1 : 0)
        .constant("GROUP", wide_group)
        .constant("PACK", pack)
        .constant("DEPTH", std::min<std::size_t>(8, 64 / std::bit_ceil(element)))
        .code(fold_helpers);
    if (pack > 1) source.type("bits", bits_type(pack * element));
    if (wide) source.code(local_fold);
    return source;
  }

  std::size_t element;
  bool wide;
  std::size_t pack;
  cl_ulong n;
  cl_ulong span;
};

void check_operator(const Call &call, const Container &in) {
  const Type &type = Store::type(in);
  call.check(type, std::array<Call::Expected, 2>{{{type}, {type}}});
}

void launch_scan(Call &call, const Container &in, const Buffer &out) {
  Runs runs(call, in);
  // On one core, the totals would be a wasted pass.
  if (!runs.wide && call.serial()) runs.span = runs.n;
  // The short pass has a kernel of its own, since the runtime learns by kernel.
  const auto &kernels = call.kernels({runs.wide, runs.pack}, {"totals_", "offsets_", ""}, [&] {
    const std::string_view scan = runs.wide ? wide_scan : narrow_scan;
    Source source = runs.source(call);
    source.code("$KERNEL(totals_)").code(runs.wide ? wide_reduce : narrow_reduce);
    return source.code("$KERNEL(offsets_)").code(scan).code("$KERNEL()").code(scan);
  });
  const Buffer input = Store::lend(in, false);
  const cl_ulong count = runs.count();
  if (count == 1)
    return call.launch(kernels[2], runs.groups(1), {out, input, nullptr, runs.n, runs.span});
  const Buffer totals = call.scratch(0, count * runs.element);
  call.launch(kernels[0], runs.groups(count), {totals, input, runs.n, runs.span});
  call.launch(kernels[1], runs.groups(1), {totals, totals, nullptr, count, count});
  call.launch(kernels[2], runs.groups(count), {out, input, totals, runs.n, runs.span});
}

} // namespace
} // namespace clcl::skeletons

namespace clcl::detail {

void Skeleton::run_reduce(void *result, const Container &in, Extras extras) const {
  using namespace skeletons;
  const std::array inputs{&in};
  Call call(*this, inputs, extras);
  check_operator(call, in);
  if (in.empty()) call.fail(CL_INVALID_VALUE, "the input is empty, and no identity was given");
  const Runs runs(call, in);
  const auto &kernels = call.kernels({runs.wide, runs.pack}, {"", "finish_"}, [&] {
    const std::string_view reduce = runs.wide ? wide_reduce : narrow_reduce;
    return runs.source(call).code("$KERNEL()").code(reduce).code("$KERNEL(finish_)").code(reduce);
  });
  const cl_ulong count = runs.count();
  const Buffer total = call.scratch(1, runs.element);
  const Buffer totals = count == 1 ? total : call.scratch(0, count * runs.element);
  call.launch(kernels[0], runs.groups(count), {totals, Store::lend(in, false), runs.n, runs.span});
  if (count > 1) call.launch(kernels[1], runs.groups(1), {total, totals, count, count});
  total.read(result, runs.element);
}

void Skeleton::run_scan(Container &out, const Container &in, Extras extras) const {
  using namespace skeletons;
  const std::array inputs{&in};
  Call call(*this, inputs, extras);
  check_operator(call, in);
  call.produce(out, in.size(), 1, true,
               [&](const Container &, const Buffer &buffer) { launch_scan(call, in, buffer); });
}

} // namespace clcl::detail
