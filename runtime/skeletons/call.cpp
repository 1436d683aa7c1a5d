#include "skeletons/call.hpp"

#include "api/state.hpp"

#include <algorithm>
#include <bit>
#include <fmt/core.h>

namespace clcl::detail {

Skeleton::Skeleton(const char *name, std::string_view function)
    : state_(std::make_shared<SkeletonState>()) {
  if (function.starts_with("\xEF\xBB\xBF")) function.remove_prefix(3);
  state_->name = name;
  state_->texts = {{std::string(function), fmt::format("{} function", name)}};
}

Skeleton::Skeleton(const char *name, const Skeleton &first, const Skeleton &second)
    : state_(std::make_shared<SkeletonState>()) {
  state_->name = name;
  state_->texts = {SkeletonState::of(first).texts[0], SkeletonState::of(second).texts[0]};
}

SkeletonState &SkeletonState::of(const Skeleton &skeleton) {
  if (!skeleton.state_)
    throw Error(CL_INVALID_VALUE, "a skeleton was used after it was moved from");
  return *skeleton.state_;
}

} // namespace clcl::detail

namespace clcl::skeletons {
namespace {

using detail::SkeletonState;
using Kind = Distribution::Kind;

/// A slower device would gain less than filling and combining its copies costs.
constexpr double least_useful_speed = 0.125;

/// One chunk of rows for each device with a share. All but the last are multiples of the grain.
std::vector<plan::Chunk> divide_rows(const Groups &groups, std::vector<double> weights) {
  const plan::Workload grains{ceil_div(groups.rows, groups.grain), 1, weights.size()};
  std::vector<plan::Chunk> shares = plan::weighted_schedule(std::move(weights))(grains);
  for (auto &[rows, device] : shares) {
    rows.first *= groups.grain;
    rows.count = std::min(rows.count * groups.grain, groups.rows - rows.first);
  }
  return shares;
}

/// That of the first input with weights or a device, or else of the first that is not copied.
const Distribution &leading_distribution(std::span<const Container *const> inputs) {
  const auto rank = [](const Container *input) {
    const Distribution &own = input->distribution();
    return own.kind == Kind::Single || !own.weights.empty() ? 0 : own.kind != Kind::Copy ? 1 : 2;
  };
  return std::ranges::min(inputs, {}, rank)->distribution();
}

Range range_of(const Groups &groups, std::size_t rows) {
  if (groups.columns == 0) return {{rows * groups.height}, {groups.height}};
  return {{groups.columns * groups.width, rows * groups.height}, {groups.width, groups.height}};
}

} // namespace

Source &Source::code(std::string_view text) {
  for (const char c : text) c == '$' ? text_ += "clcl_" : text_ += c;
  return *this;
}

Source &Source::type(std::string_view name, std::string_view users) {
  return verbatim(fmt::format("typedef {} clcl_{};\n", users, name));
}

Source &Source::constant(std::string_view name, std::size_t value) {
  return verbatim(fmt::format("#define clcl_{} {}\n", name, value));
}

Call::Call(const detail::Skeleton &skeleton, std::span<const Container *const> inputs,
           std::span<const detail::Extra> extras, std::string prelude)
    : state_(SkeletonState::of(skeleton)), lock_(state_.mutex),
      tuning_(SkeletonState::tuning(skeleton)), inputs_(inputs), extras_(extras),
      values_(extras.size()), prelude_(std::move(prelude)),
      distribution_(leading_distribution(inputs)) {
  const Context &context = inputs[0]->context();
  for (const Container *input : inputs)
    if (input->context() != context)
      fail(CL_INVALID_CONTEXT, "the inputs belong to different contexts");
  for (std::size_t e = 0; e < extras.size(); ++e)
    if (extras[e].container == nullptr)
      values_[e].assign(static_cast<const char *>(extras[e].value), extras[e].type.size);
    else if (extras[e].container->context() != context)
      fail(CL_INVALID_CONTEXT, "an extra argument belongs to another context than the input");

  auto site = std::ranges::find(state_.sites, context, &SkeletonState::Site::context);
  if (site == state_.sites.end()) {
    std::vector<Signature> signatures;
    signatures.reserve(state_.texts.size());
    for (const auto &[source, label] : state_.texts)
      signatures.push_back(inspect(context, prelude_, source, label));
    site = state_.sites.insert(site, {context, std::move(signatures)});
  }
  site_ = &*site;

  const exec::Engine &engine = *detail::Access::state(context).engine;
  devices_ = engine.size();
  for (std::size_t i = 0; i < devices_; ++i)
    if (distribution_.kind == Kind::Single
            ? i == distribution_.device
            : distribution_.weights.empty() || distribution_.weights[i] > 0) {
      wide_ = wide_ || engine.device(i).info().type == CL_DEVICE_TYPE_GPU;
      compute_units_ += engine.device(i).info().compute_units;
    }
  wide_ = tuning_.wide.value_or(wide_);
}

Call::~Call() {
  if (std::uncaught_exceptions() == exceptions_) return;
  // A device that failed may have lost bytes of these, which would fail every later call.
  site_->scratch = {};
  const exec::Lock lock(site_->spare->mutex);
  site_->spare->buffer.reset();
}

void Call::fail(cl_int code, const std::string &problem) const {
  throw Error(code, site_ != nullptr
                        ? fmt::format("{} '{}': {}", state_.name, function().name, problem)
                        : fmt::format("{}: {}", state_.name, problem));
}

std::string Call::difference(const Layout &layout, const Type &type) const {
  if (type.fields == nullptr || site_->agreed[&layout] == type.fields) return {};
  std::string found = compare_fields(layout, type);
  if (found.empty()) site_->agreed[&layout] = type.fields;
  return found;
}

void Call::check_parameter(std::size_t function, std::size_t index,
                           const Expected &expected) const {
  const Parameter &parameter = this->function(function).parameters[index];
  const Layout &layout = signature(function).parameters[index];
  const Form form = !parameter.pointer ? Form::Value : parameter.global ? Form::Row : Form::Window;
  const auto refuse = [&](const std::string &problem) {
    fail(CL_INVALID_ARG_VALUE, fmt::format("parameter {} ('{}') is {}{}", index + 1, parameter.name,
                                           parameter.declared, problem));
  };
  if (form != expected.form)
    refuse(expected.form == Form::Value ? ", but gets a value"
           : expected.form == Form::Row ? ", but gets a container, which needs a global pointer"
                                        : ", but has to be a pointer without an address space");
  if (!matches(layout, expected.type))
    refuse(fmt::format(" ({} bytes{}), but gets {}", layout.size,
                       parameter.pointer ? " an element" : "", describe(expected.type)));
  if (const std::string found = difference(layout, expected.type); !found.empty())
    refuse(", and " + found);
}

void Call::check(const Type &result, std::span<const Expected> parameters, std::size_t i) const {
  const std::size_t extras = i == 0 ? extras_.size() : 0;
  if (function(i).parameters.size() != parameters.size() + extras)
    fail(CL_INVALID_KERNEL_ARGS,
         fmt::format("'{}' has {} parameters, but gets {} from the skeleton and {} extra",
                     function(i).name, function(i).parameters.size(), parameters.size(), extras));
  if (!matches(signature(i).result, result))
    fail(CL_INVALID_ARG_VALUE,
         fmt::format("'{}' returns {} ({} bytes), but the skeleton's result is {}",
                     function(i).name, function(i).result, signature(i).result.size,
                     describe(result)));
  if (const std::string found = difference(signature(i).result, result); !found.empty())
    fail(CL_INVALID_ARG_VALUE,
         fmt::format("'{}' returns {}, and {}", function(i).name, function(i).result, found));
  for (std::size_t p = 0; p < parameters.size(); ++p) check_parameter(i, p, parameters[p]);
  for (std::size_t e = 0; e < extras; ++e) {
    const detail::Extra &extra = extras_[e];
    const std::size_t p = parameters.size() + e;
    check_parameter(i, p,
                    extra.container != nullptr ? Expected{Store::type(*extra.container), Form::Row}
                                               : Expected{extra.type});
    if (extra.constant && writes(e))
      fail(CL_INVALID_ARG_VALUE, fmt::format("it writes to '{}', but that container is const",
                                             function().parameters[p].name));
  }
}

void Call::produce(Container &out, std::size_t rows, std::size_t columns, bool in_place,
                   const std::function<void(const Container &, const Buffer &)> &compute) {
  if (out.context() != site_->context)
    fail(CL_INVALID_CONTEXT, "the output belongs to another context than the input");
  const bool fits = Store::rows(out) == rows && Store::columns(out) == columns;
  if (!fits && Store::is_slice(out))
    fail(CL_INVALID_VALUE, fmt::format("the output is a slice of {} x {} elements, not {} x {}",
                                       Store::rows(out), Store::columns(out), rows, columns));
  bool apart = fits;
  for (const Container *input : inputs_)
    apart = apart && (!Store::overlap(out, *input) ||
                      (in_place && Store::offset(out) == Store::offset(*input)));
  for (const detail::Extra &extra : extras_)
    apart = apart && (extra.container == nullptr || !Store::overlap(out, *extra.container));

  if (apart) {
    if (!out.empty()) compute(out, Store::lend(out, true));
  } else {
    Container fresh = Store::blank(out);
    Store::renew(fresh, rows, columns, site_->spare);
    if (!fresh.empty()) compute(fresh, Store::lend(fresh, true));
    // Slices have to go on seeing the elements.
    if (fits && Store::is_shared(out))
      Store::lend(out, true).copy_from(Store::lend(fresh, false));
    else
      out = std::move(fresh);
  }
  if (out.distribution() != distribution_) out.set_distribution(distribution_);
}

Buffer Call::scratch(std::size_t slot, std::size_t bytes) {
  std::optional<Buffer> &buffer = site_->scratch[slot];
  if (!buffer || buffer->size() < bytes) buffer.emplace(site_->context, bytes);
  return buffer->size() == bytes ? *buffer : buffer->slice(0, bytes);
}

Source Call::source(unsigned dimensions) const {
  std::string parameters;
  std::string arguments;
  for (std::size_t e = 0; e < extras_.size(); ++e) {
    const Parameter &parameter = function().parameters.end()[std::ptrdiff_t(e - extras_.size())];
    parameters +=
        fmt::format(", {} clcl_x{}", parameter.pointer ? parameter.declared : parameter.type, e);
    arguments += fmt::format(", clcl_x{}", e);
  }
  Source source;
  source.verbatim(prelude_).verbatim(quote(text().source, text().label));
  source.verbatim(fmt::format(
      "#define clcl_function {0}\n#define clcl_EXTRAS {1}\n#define clcl_EXTRA_PARAMETERS {2}\n"
      "#define clcl_KERNEL(clcl_prefix) kernel void clcl_prefix##{3}_{0}\n"
      "#define clcl_REST , ulong clcl_first_row clcl_EXTRA_PARAMETERS\n"
      "#define clcl_ROW (get_group_id({4}) + clcl_first_row)\n",
      function().name, arguments, parameters, state_.name, dimensions - 1));
  return source;
}

const std::vector<Kernel> &Call::kernels(const SkeletonState::Variant &variant,
                                         std::initializer_list<std::string_view> prefixes,
                                         const std::function<Source()> &write) {
  for (const auto &[built, kernels] : site_->programs)
    if (built == variant) return kernels;
  const Program program = Program::from_source(site_->context, write().text());
  std::vector<Kernel> kernels;
  for (const std::string_view prefix : prefixes)
    kernels.emplace_back(program, fmt::format("{}{}_{}", prefix, state_.name, function().name));
  return site_->programs.emplace_back(variant, std::move(kernels)).second;
}

bool Call::writes(std::size_t extra) const {
  return signature().written.end()[std::ptrdiff_t(extra - extras_.size())];
}

bool Call::is_private(std::size_t extra) const {
  const Container *container = extras_[extra].container;
  return container != nullptr && !container->empty() && devices_ > 1 &&
         container->distribution().kind == Kind::Copy &&
         (writes(extra) || Store::of(*container).diverged());
}

std::vector<double> Call::shares(const Kernel &kernel) const {
  if (!distribution_.weights.empty()) return distribution_.weights;
  std::vector<double> speeds = kernel.speeds();
  for (double &speed : speeds) speed = speed < least_useful_speed ? 0 : speed;
  return speeds;
}

void Call::launch(const Kernel &kernel, const Groups &groups, std::vector<Argument> arguments) {
  const std::size_t own = arguments.size();
  const auto bind = [&](std::optional<std::size_t> device) {
    std::vector<std::optional<Buffer>> buffers(extras_.size());
    for (std::size_t e = 0; e < extras_.size(); ++e)
      if (const Container *container = extras_[e].container;
          container != nullptr && !container->empty())
        buffers[e] = is_private(e) ? Store::lend_copy(*container, *device, writes(e))
                                   : Store::lend(*container, writes(e));
    return buffers;
  };
  const auto run = [&](const Kernel &placed, cl_ulong first, std::size_t rows,
                       const std::vector<std::optional<Buffer>> &buffers) {
    arguments.resize(own, nullptr);
    arguments.emplace_back(first);
    for (std::size_t e = 0; e < extras_.size(); ++e)
      if (extras_[e].container == nullptr)
        arguments.emplace_back(values_[e].data(), values_[e].size());
      else
        arguments.push_back(buffers[e] ? Argument(*buffers[e]) : Argument(nullptr));
    placed.run(range_of(groups, rows), arguments);
  };

  if (distribution_.kind == Kind::Single)
    return run(kernel.on(distribution_.device), 0, groups.rows, bind(distribution_.device));
  bool any_private = false;
  for (std::size_t e = 0; e < extras_.size(); ++e) any_private = any_private || is_private(e);
  if (!any_private && distribution_.weights.empty()) return run(kernel, 0, groups.rows, bind({}));

  const std::vector<plan::Chunk> parts = divide_rows(groups, shares(kernel));
  if (!any_private) {
    std::vector<Chunk> chunks;
    chunks.reserve(parts.size());
    for (const auto &[rows, device] : parts)
      chunks.push_back({rows.count * std::max<std::size_t>(groups.columns, 1), device});
    return run(kernel.with(Schedule::custom([&](std::uint64_t, std::size_t) { return chunks; })), 0,
               groups.rows, bind({}));
  }
  // The devices get different arguments, so each has a launch of its own.
  std::vector<std::vector<std::optional<Buffer>>> buffers;
  buffers.reserve(parts.size());
  for (const plan::Chunk &part : parts) buffers.push_back(bind(part.device));
  // Once a device is busy with its share, the others could fetch nothing from it until the end.
  for (std::size_t i = 1; i < parts.size(); ++i)
    for (const std::optional<Buffer> &buffer : buffers[i])
      if (buffer) buffer->acquire(Buffer::Use::Read);
  for (std::size_t i = 0; i < parts.size(); ++i)
    run(kernel.on(*parts[i].device, parts.size() > 1), parts[i].groups.first, parts[i].groups.count,
        buffers[i]);
}

std::size_t narrow_span(std::size_t elements) {
  return std::bit_floor(std::max<std::size_t>(elements / 256, 1));
}

std::size_t wide_grain(std::size_t elements) {
  constexpr std::size_t least = 8192;
  return std::max(least, std::bit_ceil(ceil_div(elements, least)));
}

std::string bits_type(std::size_t bytes) {
  constexpr const char *names[] = {"uchar", "ushort", "uint", "uint2", "uint4"};
  return names[std::countr_zero(bytes)];
}

std::size_t pack_size(std::span<const Container *const> containers) {
  std::size_t count = 4;
  for (const Container *container : containers) {
    const std::size_t size = Store::type(*container).size;
    if (!std::has_single_bit(size)) return 1;
    while (count > 1 && (count * size > 16 || Store::offset(*container) % (count * size) != 0))
      count /= 2;
  }
  return count;
}

} // namespace clcl::skeletons
