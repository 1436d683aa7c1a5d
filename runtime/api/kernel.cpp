#include "api/state.hpp"
#include "exec/programs/speeds.hpp"
#include "exec/system/text.hpp"

#include <fmt/core.h>

namespace clcl {

using detail::Access;
using detail::translated;
using metadata::ParameterKind;

namespace {

plan::Index3 padded(const std::vector<std::size_t> &sizes, std::uint64_t padding) {
  plan::Index3 result{padding, padding, padding};
  std::ranges::copy(sizes, result.begin());
  return result;
}

void set_range(exec::Launch &launch, const Range &range) {
  const std::size_t dimensions = range.global.size();
  if (dimensions < 1 || dimensions > 3)
    throw Error(CL_INVALID_WORK_DIMENSION,
                fmt::format("kernel '{}': a range has 1 to 3 dimensions, not {}",
                            launch.kernel->name(), dimensions));
  for (const auto *sizes : {&range.local, &range.offset})
    if (!sizes->empty() && sizes->size() != dimensions)
      throw Error(CL_INVALID_WORK_DIMENSION,
                  fmt::format("kernel '{}': the global size has {} dimensions, but the {} has {}",
                              launch.kernel->name(), dimensions,
                              sizes == &range.local ? "local size" : "offset", sizes->size()));
  launch.dimensions = dimensions;
  launch.global = padded(range.global, 1);
  launch.offset = padded(range.offset, 0);
  if (!range.local.empty()) launch.local = padded(range.local, 1);
}

} // namespace

exec::Argument Access::convert(const exec::Kernel &kernel, std::size_t index,
                               const Argument &given) {
  if (given.lend_ != nullptr) {
    const std::optional<Buffer> buffer = given.lend_(given.value_, kernel.use(index).writes);
    return convert(kernel, index, buffer ? Argument(*buffer) : Argument(nullptr));
  }
  const metadata::Parameter &parameter = kernel.metadata().parameters[index];
  const auto error = [&](cl_int code, const std::string &problem) {
    return Error(code, fmt::format("kernel '{}', argument {} ('{}', {}): {}", kernel.name(), index,
                                   parameter.name, parameter.type, problem));
  };
  const bool local = given.buffer_ == nullptr && given.value_ == nullptr && given.size_ != 0;
  const auto mismatch = [&](const char *expected) {
    const char *found = given.buffer_ != nullptr  ? "a buffer"
                        : given.value_ != nullptr ? "a value"
                        : local                   ? "local memory"
                                                  : "a null pointer or an empty size";
    return error(CL_INVALID_ARG_VALUE, fmt::format("expected {}, but got {}", expected, found));
  };

  if (is_buffer(parameter.kind)) {
    if (given.value_ != nullptr || local) throw mismatch("a buffer");
    if (given.buffer_ == nullptr) return {};
    const BufferState &buffer = state(*given.buffer_);
    if (buffer.storage->memories().get() != &kernel.members())
      throw error(CL_INVALID_CONTEXT, "the buffer belongs to another context");
    return {buffer.storage, buffer.range};
  }
  if (parameter.kind == ParameterKind::Local) {
    if (!local) throw mismatch("local memory");
    return {.local_size = given.size_};
  }
  if (parameter.kind != ParameterKind::Value)
    throw error(CL_INVALID_ARG_VALUE, "images and samplers can be passed only under `clcl run`");
  if (given.value_ == nullptr) throw mismatch("a value");
  if (given.size_ != parameter.size)
    throw error(CL_INVALID_ARG_SIZE, fmt::format("expected a size of {} bytes, but got {}",
                                                 parameter.size, given.size_));
  return {.value = {static_cast<const char *>(given.value_), given.size_}};
}

Schedule::Schedule(std::string_view text)
    : state_(std::make_shared<detail::ScheduleState>(
          translated([&] { return plan::parse_schedule(text); }))) {}

Schedule Schedule::weighted(std::vector<double> weights) {
  Schedule schedule;
  schedule.state_ = std::make_shared<detail::ScheduleState>(
      translated([&] { return plan::weighted_schedule(std::move(weights)); }));
  return schedule;
}

Schedule Schedule::custom(Function cut) {
  if (!cut) throw Error(CL_INVALID_VALUE, "a custom schedule needs a function");
  Schedule schedule;
  schedule.state_ = std::make_shared<detail::ScheduleState>(
      plan::Schedule([cut = std::move(cut)](const plan::Workload &work) {
        std::vector<plan::Chunk> chunks;
        for (const Chunk &chunk : cut(work.groups, work.devices))
          chunks.push_back(
              {{chunks.empty() ? 0 : chunks.back().groups.end(), chunk.groups}, chunk.device});
        return chunks;
      }));
  return schedule;
}

Kernel::Kernel(const Program &program, std::string_view name)
    : state_(std::make_shared<detail::KernelState>(Access::state(program).program->kernel(name))) {
  if (state_->kernel) return;
  const std::vector<std::string> names = Access::state(program).program->kernel_names();
  throw Error(CL_INVALID_KERNEL_NAME,
              fmt::format("the program has no kernel '{}'; it has {}", name,
                          names.empty() ? "none" : exec::join(names, ", ")));
}

Kernel Kernel::with(const Schedule &schedule) const {
  return Kernel(std::make_shared<detail::KernelState>(
      detail::KernelState{Access::state(*this).kernel, schedule}));
}

Kernel Kernel::on(std::size_t device, bool in_background) const {
  const exec::Kernel &inner = *Access::state(*this).kernel;
  if (device >= inner.members().size())
    throw Error(CL_INVALID_DEVICE,
                fmt::format("kernel '{}' cannot run on device {}, since the context has only {}",
                            inner.name(), device, inner.members().size()));
  return Kernel(std::make_shared<detail::KernelState>(
      detail::KernelState{state_->kernel, {}, device, in_background}));
}

std::vector<double> Kernel::speeds() const {
  return exec::relative_speeds(*Access::state(*this).kernel);
}

void Kernel::run(const Range &range, std::span<const Argument> arguments) const {
  exec::Launch launch{Access::state(*this).kernel};
  const std::size_t expected = launch.kernel->metadata().parameters.size();
  if (arguments.size() != expected)
    throw Error(CL_INVALID_KERNEL_ARGS,
                fmt::format("kernel '{}' takes {} arguments, but got {}", launch.kernel->name(),
                            expected, arguments.size()));
  set_range(launch, range);
  launch.arguments.reserve(expected);
  for (std::size_t i = 0; i < expected; ++i)
    launch.arguments.push_back(Access::convert(*launch.kernel, i, arguments[i]));
  if (state_->schedule) launch.schedule = &Access::state(*state_->schedule).schedule;
  translated([&] {
    exec::check_range(launch);
    exec::Command command;
    if (state_->in_background)
      command.placement.job_devices = plan::DeviceSet(1) << *state_->device;
    else
      command.placement.device = state_->device;
    exec::run(launch, command);
  });
}

} // namespace clcl
