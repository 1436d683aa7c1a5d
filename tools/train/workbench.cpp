#include "train/workbench.hpp"

#include "exec/drivers/selection.hpp"
#include "exec/launch/bound_launch.hpp"
#include "exec/system/process.hpp"

#include <bit>
#include <fmt/core.h>

namespace clcl::train {
namespace {

std::shared_ptr<exec::Engine> open_engine(exec::Settings settings) {
  const std::vector<cl_device_id> devices = exec::select_devices(settings.devices);
  settings.schedule = {};
  auto engine = std::make_shared<exec::Engine>(devices, std::move(settings));
  if (engine->size() < 2)
    throw std::runtime_error(fmt::format("it takes two devices to compare, but there is only {}",
                                         engine->device(0).info().name));
  return engine;
}

template <class T> exec::Argument by_value(T value) {
  return {.value = {reinterpret_cast<const char *>(&value), sizeof value}};
}

} // namespace

Workbench::Workbench(exec::Settings settings) : engine_(open_engine(std::move(settings))) {
  const auto others = engine_->ranking().subspan(1);
  const auto found = std::ranges::find_if(others, [&](std::size_t index) {
    return engine_->device(index).info().type == CL_DEVICE_TYPE_CPU;
  });
  cpu_ = found != others.end() ? *found : others[0];
}

std::shared_ptr<exec::Kernel> Workbench::kernel(const Workload &workload) {
  if (!kernels_.contains(&workload)) build_together({&workload, 1});
  return kernels_.at(&workload);
}

void Workbench::build_together(std::span<const Workload> workloads) {
  const exec::Unit unit{source_of(workloads)};
  const auto program = exec::Program::build(engine_, exec::rewrite(*engine_, {&unit, 1}));
  for (const Workload &workload : workloads) kernels_[&workload] = program->kernel(workload.kernel);
}

void Workbench::fill(const Workload &workload, std::size_t n) {
  arrays_.resize(std::max(arrays_.size(), workload.arrays.size()));
  for (std::size_t i = 0; i < workload.arrays.size(); ++i) {
    auto &[data, capacity] = arrays_[i];
    if (const std::size_t size = std::bit_ceil(workload.arrays[i].bytes(n) + 64); size > capacity) {
      data = exec::allocate_host(size);
      capacity = size;
    }
    workload.fill(i, n, data.get());
  }
}

exec::Launch Workbench::describe(const Workload &workload, std::size_t n, bool wrap) {
  exec::Launch launch{kernel(workload), unsigned(workload.items.size())};
  std::ranges::copy(workload.global(n), launch.global.begin());
  std::ranges::copy(workload.local, launch.local.emplace(plan::Index3{1, 1, 1}).begin());
  for (std::size_t i = 0; i < workload.arrays.size(); ++i) {
    const std::size_t size = workload.arrays[i].bytes(n);
    launch.arguments.push_back(
        {std::make_shared<exec::Storage>(engine_, size, wrap ? arrays_[i].first.get() : nullptr),
         {0, size}});
  }
  launch.arguments.push_back(by_value(cl_int(n)));
  launch.arguments.push_back(by_value(1.0F));
  exec::check_range(launch);
  return launch;
}

exec::Launch Workbench::wrapping(const Workload &workload, std::size_t n) {
  return describe(workload, n, true);
}

exec::Launch Workbench::resident(const Workload &workload, std::size_t n) {
  fill(workload, n);
  exec::Launch launch = describe(workload, n, false);
  for (std::size_t i = 0; i < workload.arrays.size(); ++i) {
    const auto &storage = launch.arguments[i].storage;
    const exec::Slab all = exec::contiguous(0, storage->size());
    exec::run(exec::Write(storage, all, arrays_[i].first.get(), all), {{.device = gpu().index()}});
  }
  return launch;
}

void Workbench::start(const exec::Launch &launch, const exec::Device &device) {
  exec::run(launch, {{.device = device.index()}});
}

plan::JobFacts Workbench::facts(const Workload &workload, std::size_t n) {
  const exec::Launch launch = describe(workload, n, false);
  const exec::Lock lock(engine_->mutex());
  const exec::BoundLaunch bound(launch);
  const plan::Division division(bound.grid().groups, 2);
  return plan::job_facts(bound.facts(), plan::touch(bound.facts(), division, division.all()),
                         gpu().info().memory);
}

void compile_in_processes(const std::vector<std::vector<std::string>> &commands) {
  std::vector<std::jthread> parents;
  parents.reserve(commands.size());
  for (const std::vector<std::string> &command : commands)
    parents.emplace_back([&command] {
      try {
        exec::run_process(command, "/dev/null", "/dev/null");
      } catch (const std::system_error &error) {
        exec::warn(fmt::format("compiling will take longer: {}", error.what()));
      }
    });
}

} // namespace clcl::train
