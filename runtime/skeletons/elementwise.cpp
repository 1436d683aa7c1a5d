// Map and zip.
#include "skeletons/call.hpp"

#include <fmt/core.h>

namespace clcl::skeletons {
namespace {

/// One loop over a run, which a CPU's compiler can vectorise.
constexpr std::string_view narrow_map = R"(
  const ulong $first = $ROW * $span;
  for (ulong $k = 0; $k < $span && $first + $k < $n; ++$k) $APPLY($first + $k);
})";

constexpr std::string_view plain_map = R"(
  const ulong $i = $ROW * $GROUP + get_local_id(0);
  if ($i < $n) $APPLY($i);
})";

/// Each work-item loads two packs of each input before it computes, to keep the memory busy.
constexpr std::string_view packed_map = R"(
  const ulong $i = $ROW * (2 * $GROUP) + get_local_id(0);
  if (($ROW + 1) * (2 * $GROUP * $PACK) <= $n) {
    $LOAD($low, $i)
    $LOAD($high, $i + $GROUP)
    $STORE($low, $i)
    $STORE($high, $i + $GROUP)
  } else {
    for (ulong $k = 0; $k < 2 * $PACK; ++$k) {
      const ulong $j = $ROW * (2 * $GROUP * $PACK) + $k * $GROUP + get_local_id(0);
      if ($j < $n) $APPLY($j);
    }
  }
})";

struct MapShape {
  std::span<const Container *const> inputs;
  const Container *out = nullptr;
  /// The inputs that are the output, one bit each. Compilers vectorise only if they can see that.
  std::size_t overwritten = 0;
  std::size_t pack = 1;
};

void write_packs(Source &source, const MapShape &shape) {
  const auto declare = [&](const std::string &name, const Container &container) {
    source.code(fmt::format("typedef {1} ${0}_bits;\n"
                            "typedef union {{ ${0}_bits $bits; ${0}_t $at[$PACK]; }} ${0}_pack;\n",
                            name, bits_type(shape.pack * Store::type(container).size)));
  };
  declare("out", *shape.out);
  std::string loads;
  for (std::size_t i = 0; i < shape.inputs.size(); ++i) {
    declare(fmt::format("in{}", i), *shape.inputs[i]);
    loads += fmt::format(
        " $in{0}_pack $p##{0}; $p##{0} .$bits = ((global const $in{0}_bits *)$in{0})[$i];", i);
  }
  std::string calls;
  for (std::size_t lane = 0; lane < shape.pack; ++lane)
    calls += fmt::format(" $r.$at[{0}] = $function($p##0 .$at[{0}]{1} $EXTRAS);", lane,
                         shape.inputs.size() == 2 ? fmt::format(", $p##1 .$at[{}]", lane) : "");
  source.code(fmt::format("#define $LOAD($p, $i){}\n#define $STORE($p, $i) {{ $out_pack $r;{} "
                          "((global $out_bits *)$out)[$i] = $r.$bits; }}\n",
                          loads, calls));
}

Source write_map(const Call &call, const MapShape &shape) {
  Source source = call.source();
  source.constant("GROUP", wide_group).constant("PACK", shape.pack);
  std::string parameters;
  std::string arguments;
  if (shape.out != nullptr) {
    source.type("out_t", call.function().result);
    parameters = "global $out_t *$out, ";
  }
  for (std::size_t i = 0; i < shape.inputs.size(); ++i) {
    source.type(fmt::format("in{}_t", i), call.function().parameters[i].type);
    if ((shape.overwritten >> i & 1) != 0)
      source.code(fmt::format("#define $in{0} ((global const $in{0}_t *)$out)\n", i));
    else
      parameters += fmt::format("global const $in{0}_t *$in{0}, ", i);
    arguments += fmt::format("{}$in{}[$i]", i == 0 ? "" : ", ", i);
  }
  source.code(fmt::format("#define $APPLY($i) {}$function({} $EXTRAS)\n",
                          shape.out != nullptr ? "$out[$i] = " : "", arguments));
  if (shape.pack > 1) write_packs(source, shape);
  source.code(fmt::format("$KERNEL()({}ulong $n, ulong $span $REST) {{", parameters));
  return source.code(!call.wide() ? narrow_map : shape.pack > 1 ? packed_map : plain_map);
}

void launch_map(Call &call, MapShape shape, const Buffer *out) {
  const cl_ulong n = shape.inputs[0]->size();
  std::vector<Argument> arguments;
  arguments.reserve(8);
  if (out != nullptr) arguments.emplace_back(*out);
  std::array<std::optional<Buffer>, 2> buffers;
  for (std::size_t i = 0; i < shape.inputs.size(); ++i)
    if ((shape.overwritten >> i & 1) == 0)
      arguments.emplace_back(buffers[i].emplace(Store::lend(*shape.inputs[i], false)));
  if (call.wide() && out != nullptr && call.signature().light)
    shape.pack = pack_size(std::array{shape.out, shape.inputs.front(), shape.inputs.back()});

  const cl_ulong span = !call.wide()     ? narrow_span(n)
                        : shape.pack > 1 ? 2 * wide_group * shape.pack
                                         : wide_group;
  arguments.insert(arguments.end(), {n, span});
  const auto &kernels = call.kernels({call.wide(), shape.pack, shape.overwritten}, {""},
                                     [&] { return write_map(call, shape); });
  call.launch(kernels[0],
              {.rows = ceil_div(n, span),
               .height = call.wide() ? wide_group : 1,
               .grain = call.wide() ? wide_grain(n) / span : 1},
              std::move(arguments));
}

} // namespace
} // namespace clcl::skeletons

void clcl::detail::Skeleton::run_elementwise(Container *out,
                                             std::initializer_list<const Container *> inputs,
                                             Extras extras) const {
  using namespace skeletons;
  Call call(*this, inputs, extras);
  const Container &left = **inputs.begin();
  const Container &right = *inputs.end()[-1];
  const Call::Expected parameters[] = {{Store::type(left)}, {Store::type(right)}};
  call.check(out != nullptr ? Store::type(*out) : Type(), {parameters, inputs.size()});
  const std::size_t rows = Store::rows(left);
  const std::size_t columns = Store::columns(left);
  if (rows != Store::rows(right) || columns != Store::columns(right))
    call.fail(CL_INVALID_VALUE,
              columns == 1 && Store::columns(right) == 1
                  ? fmt::format("the inputs have {} and {} elements", rows, right.size())
                  : fmt::format("the inputs have {} x {} and {} x {} elements", rows, columns,
                                Store::rows(right), Store::columns(right)));
  if (out == nullptr) {
    if (!left.empty()) launch_map(call, {inputs}, nullptr);
    return;
  }
  call.produce(*out, rows, columns, true, [&](const Container &target, const Buffer &buffer) {
    MapShape shape{inputs, &target};
    for (std::size_t i = 0; i < inputs.size(); ++i)
      if (Store::overlap(target, *inputs.begin()[i])) shape.overwritten |= 1U << i;
    launch_map(call, shape, &buffer);
  });
}
