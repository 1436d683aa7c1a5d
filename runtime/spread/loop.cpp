#include "spread/loop.hpp"

#include "plan/balance.hpp"
#include "spread/mapping.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fmt/core.h>
#include <numeric>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

namespace clcl::spread {
namespace {

/// About this many chunks are held against their own sections, and the whole loop against all.
constexpr std::size_t checked_chunks = 16;

bool is_readable(Span span) {
  const std::uint64_t page = sysconf(_SC_PAGESIZE);
  std::uint64_t at = plan::round_down(span.begin, page);
  if (msync(pointer_to(at), span.end - at, MS_ASYNC) != 0) return false;
  // Guard pages exist too, so the system is asked for a byte of each page, if it allows that.
  std::array<iovec, 256> from{};
  std::array<char, from.size()> bytes{};
  while (at < span.end) {
    std::size_t count = 0;
    for (; count < from.size() && at < span.end; at += page) from[count++] = {pointer_to(at), 1};
    const iovec to{bytes.data(), count};
    const ssize_t got = process_vm_readv(getpid(), &to, 1, from.data(), count, 0);
    if (got != ssize_t(count)) return got < 0 && errno != EFAULT;
  }
  return true;
}

} // namespace

Loop::Loop(const Context &context, const ClclSpreadLoop &site, std::uint64_t iterations,
           Clauses clauses)
    : site_(site), code_(Code::of(context, site)), engine_(detail::Access::state(context).engine),
      iterations_(iterations), clauses_(std::move(clauses)) {
  const std::int64_t zero = 0;
  for (int i = 0; i < 2; ++i) add_value(&zero, sizeof zero);
}

Site Loop::site() const { return {site_.file != nullptr ? site_.file : "", site_.line}; }

bool Loop::nowait() const {
  return (site_.flags & ClclSpreadNowait) != 0 &&
         std::ranges::none_of(arrays_, [](const Array &a) { return a.loose && a.writes; });
}

void Loop::add_value(const void *value, std::size_t size) {
  if (arguments_.size() >= kernel().metadata().parameters.size() || is_cut())
    throw std::invalid_argument(fmt::format("kernel '{}' got too many arguments", kernel().name()));
  arguments_.push_back(detail::Access::convert(kernel(), arguments_.size(), {value, size}));
}

void Loop::add_array(Variable variable) {
  const std::size_t parameter = arguments_.size();
  const std::int64_t zero = 0;
  add_value(nullptr, 0);
  add_value(&zero, sizeof zero);
  arrays_.emplace_back(std::move(variable), parameter, kernel().use(parameter).writes);
}

std::optional<plan::GroupRange> Loop::next() {
  if (!is_cut()) {
    if (const std::size_t count = kernel().metadata().parameters.size(); arguments_.size() != count)
      throw std::invalid_argument(fmt::format("kernel '{}' takes {} arguments, but got {}",
                                              kernel().name(), count, arguments_.size()));
    chunks_ = cut_iterations(*code_.kernel(), clauses_, iterations_);
    sections_.resize(arrays_.size());
    for (Array &array : arrays_) array.spans.resize(chunks_.size());
  }
  if (std::exchange(open_, given_ < chunks_.size())) finish_chunk();
  if (!open_) return std::nullopt;
  return chunks_[given_++].groups;
}

void Loop::add_section(int array, std::int64_t lower, std::int64_t length) {
  if (!open_ || array < 0 || std::size_t(array) >= arrays_.size())
    throw std::invalid_argument("a section belongs to no chunk or no array");
  Array &target = arrays_[array];
  if (target.inferred()) {
    if (target.base != 0) target.extent = target.section(lower, length);
    return;
  }
  const Span section = target.section(lower, length);
  if (section.empty()) return;
  sections_[array] |= section;
  target.spans[given_ - 1] = plan::cover(target.spans[given_ - 1], section);
  target.required = plan::cover(target.required, section);
}

void Loop::finish_chunk() {
  if (given_ == chunks_.size() ||
      (given_ - 1) % plan::ceil_div(chunks_.size(), checked_chunks) == 0) {
    const plan::GroupRange iterations = chunks_[given_ - 1].groups;
    check(iterations, code_.reach(arguments_, arrays_, iterations), sections_);
  }
  std::ranges::fill(sections_, plan::Region());
}

void Loop::check(plan::GroupRange iterations, std::span<const Reach> reach,
                 std::span<const plan::Region> sections) const {
  for (std::size_t a = 0; a < arrays_.size(); ++a) {
    if (sections[a].empty() || sections[a].contains(reach[a].certain)) continue;
    const Array &array = arrays_[a];
    throw std::invalid_argument(fmt::format(
        "the section {} misses {}[{}], which is used in iterations {} to {}, counted from 0",
        array.spell(sections[a].hull()), array.name,
        array.index_at((reach[a].certain - sections[a]).hull().begin), iterations.first,
        iterations.end() - 1));
  }
}

void Loop::survey(const std::function<Span(const Variable &)> &resident) {
  const std::vector<Reach> reach = code_.reach(arguments_, arrays_, {0, iterations_});
  for (std::size_t a = 0; a < arrays_.size(); ++a) sections_[a] = arrays_[a].required;
  check({0, iterations_}, reach, sections_);

  for (std::size_t a = 0; a < arrays_.size(); ++a) {
    Array &array = arrays_[a];
    if (array.base == 0) continue;
    if (array.required.empty())
      infer(a, reach[a], array.inner(resident(array)));
    else if (code_.follows_data(array.parameter))
      array.wanted = array.required;
    else
      array.wanted = plan::cover(array.required, reach[a].possible);
    if (array.required.empty() && !placeholder_)
      placeholder_ = std::make_shared<exec::Storage>(engine_, 1);
  }
}

void Loop::infer(std::size_t index, const Reach &reach, Span present) {
  Array &array = arrays_[index];
  Span sure = reach.sure;
  Span possible = reach.possible;
  if ((array.direction & ClclSpreadOpenEnded) != 0 &&
      (overlap(possible, present) || !covers(array.extent, sure) || is_readable(possible)))
    array.extent = {};
  // Only a data region can say where an array of unknown size ends, unless the loop disproves it.
  if (!array.extent.empty()) {
    possible = plan::cover(common(possible, array.extent), sure);
  } else if (overlap(possible, present) && covers(present, sure)) {
    possible = common(possible, present);
  } else if (!array.inferred()) {
    if (sure.empty()) return;
    throw std::invalid_argument(
        fmt::format("the loop uses {}, but its sections are empty", array.spell(sure)));
  }
  array.wanted = array.required = possible;
  if (covers(present, possible)) return;
  // An index such as `i / 2` is exact only for single iterations, and the outermost often reach
  // furthest.
  for (const std::uint64_t iteration : {std::uint64_t(0), iterations_ - 1})
    if (!covers(array.outer(sure), possible))
      sure = plan::cover(sure, code_.reach(arguments_, arrays_, {iteration, 1})[index].sure);
  array.loose = !covers(array.outer(sure), possible);
  array.guessed = array.loose && array.extent.empty();
}

void Loop::check_guesses() const {
  for (const Array &array : arrays_)
    if (array.guessed && !is_readable(array.required))
      throw std::invalid_argument(
          fmt::format("cannot tell which elements of '{}' the loop uses; give it a section in a "
                      "map clause or a data region",
                      array.name));
}

bool Loop::uses_all_devices() const {
  return std::ranges::all_of(engine_->ranking(), [&](std::size_t device) {
    return std::ranges::count(clauses_.devices, device) != 0;
  });
}

bool Loop::uses_one_device() const {
  return std::ranges::min(clauses_.devices) == std::ranges::max(clauses_.devices);
}

std::uint64_t Loop::common_group_size() const {
  std::uint64_t size = group_size(*engine_, clauses_.devices, iterations_);
  if (uses_one_device()) return size;
  std::uint64_t step = 0;
  for (const plan::Chunk &chunk : chunks_) step = std::gcd(step, chunk.groups.first);
  while (step % size != 0) --size;
  return size;
}

bool Loop::fits_one_launch() const {
  // A launch sends free chunks, and a kernel that it cannot split, to any of the engine's devices.
  if (kernel().metadata().reason) return uses_all_devices();
  if (uses_one_device()) return true;
  const auto is_free = [](const plan::Chunk &chunk) { return !chunk.device; };
  if (!uses_all_devices() && std::ranges::any_of(chunks_, is_free)) return false;
  return 4 * common_group_size() >=
         group_size(*engine_, clauses_.devices,
                    iterations_ / chunks_.size() * clauses_.devices.size());
}

exec::Launch Loop::launch(plan::GroupRange iterations, std::uint64_t group,
                          std::optional<std::size_t> chunk) const {
  exec::Launch launch{.kernel = code_.kernel(),
                      .global = {plan::round_up(iterations.count, group), 1, 1},
                      .local = plan::Index3{group, 1, 1},
                      .arguments = arguments_};
  launch.arguments[0] = long_argument(std::int64_t(iterations.first));
  launch.arguments[1] = long_argument(std::int64_t(iterations.count));
  for (const Array &array : arrays_) {
    if (array.hull.empty()) {
      if (array.base != 0) launch.arguments[array.parameter] = {placeholder_, {0, 1}};
      continue;
    }
    const Span span = chunk && !array.spans[*chunk].empty() ? array.spans[*chunk] : array.hull;
    launch.arguments[array.parameter] = array.mapping->argument(span);
    launch.arguments[array.parameter + 1] = long_argument(array.index_at(span.begin));
  }
  exec::check_range(launch);
  return launch;
}

/// One device runs all chunks, so they are cut to suit its link instead.
std::vector<plan::Chunk> Loop::stream(std::uint64_t groups) const {
  const std::size_t device = clauses_.devices[0];
  std::uint64_t bytes = 0;
  for (const Array &array : arrays_)
    if (array.mapping && array.mapping->regions == 0) bytes += array.hull.size();
  const std::uint64_t pieces =
      engine_->link(device).staging() == nullptr
          ? 1
          : std::clamp<std::uint64_t>(bytes / plan::tuning.bytes_per_staged_piece, 1,
                                      plan::tuning.most_pieces);
  std::vector<plan::Chunk> chunks;
  const std::uint64_t size = plan::ceil_div(groups, pieces);
  for (std::uint64_t at = 0; at < groups; at += size)
    chunks.push_back({{at, std::min(size, groups - at)}, device});
  return chunks;
}

void Loop::run_whole() const {
  const std::uint64_t group = common_group_size();
  exec::Launch whole = launch({0, iterations_}, group, std::nullopt);
  plan::Schedule schedule;
  if (!uses_all_devices() || !(engine_->size() == 1 || is_automatic(clauses_, *engine_)))
    schedule = [&](const plan::Workload &work) {
      if (uses_one_device()) return stream(work.groups);
      std::vector<plan::Chunk> chunks = chunks_;
      for (plan::Chunk &chunk : chunks)
        chunk.groups = {chunk.groups.first / group, plan::ceil_div(chunk.groups.count, group)};
      return chunks;
    };
  whole.schedule = &schedule;
  exec::Frontier done;
  exec::run(whole, {.queue = &done});
  engine_->order().wait(done);
}

void Loop::trace_chunks() {
  for (std::size_t c = 0; c < chunks_.size(); ++c) {
    const std::vector<Reach> reach = code_.reach(arguments_, arrays_, chunks_[c].groups);
    for (std::size_t a = 0; a < arrays_.size(); ++a) {
      Array &array = arrays_[a];
      Span span = reach[a].possible;
      // Where the footprint says little, the chunk's section is taken at its word.
      if (code_.follows_data(array.parameter) && !array.spans[c].empty())
        span = plan::cover(array.spans[c], reach[a].sure);
      array.spans[c] = common(span, array.hull);
    }
  }
}

std::shared_future<void> Loop::start_chunks() {
  // The latest loop goes first: its data is still in the cache, and it need not outwait the others.
  static std::atomic<std::uint64_t> loops = 0;
  exec::Frontier done;
  exec::Command command{{.blocking = false, .priority = ++loops}, &done, false};
  try {
    trace_chunks();
    for (std::size_t c = 0; c < chunks_.size(); ++c) {
      const std::span<const std::size_t> devices =
          chunks_[c].device ? std::span(&*chunks_[c].device, 1) : std::span(clauses_.devices);
      command.placement.job_devices = 0;
      for (const std::size_t device : devices)
        command.placement.job_devices |= plan::DeviceSet(1) << device;
      exec::run(
          launch(chunks_[c].groups, group_size(*engine_, devices, chunks_[0].groups.count), c),
          command);
    }
    engine_->flush();
  } catch (const std::exception &error) {
    // No later loop may start on what this one was to write.
    throw Fault(site(), error.what());
  }
  return std::async(std::launch::deferred, [engine = engine_, done, site = site()] {
    try {
      engine->order().wait(done);
    } catch (const std::exception &error) {
      throw Fault(site, error.what());
    }
  });
}

} // namespace clcl::spread
