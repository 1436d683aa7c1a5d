#include "exec/program.hpp"

#include "exec/kernel.hpp"
#include "exec/text.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace clcl::exec {
namespace {

/// Why source that was resolved under `macros` would not be right on `device`, if it would not.
std::optional<std::string> mismatch(std::span<const metadata::DeviceMacro> macros,
                                    const DeviceInfo &device) {
  if (device_info<cl_uint>(device.id, CL_DEVICE_ADDRESS_BITS) != 64 ||
      device_info<cl_bool>(device.id, CL_DEVICE_ENDIAN_LITTLE) == 0)
    return "the kernels were analysed for 64-bit little-endian devices";
  for (const auto &[name, value] : macros) {
    if (!value) continue;
    bool holds = true;
    if (name == "__IMAGE_SUPPORT__")
      holds = device.images;
    else if (name == "__OPENCL_VERSION__")
      holds = parse_number(*value).value_or(0) <= device.version;
    else if (name.starts_with("cl_") || (name.starts_with("__opencl_c_") && device.version >= 300))
      holds = std::ranges::binary_search(device.extensions, name);
    if (!holds)
      return fmt::format("the source was rewritten with {} defined as {}, which {} does not offer",
                         name, *value, device.name);
  }
  return std::nullopt;
}

} // namespace

Recipe source_recipe(std::string text, std::string options) {
  return [text = std::move(text), options = std::move(options)](Device &device) {
    const char *start = text.c_str();
    const std::size_t length = text.size();
    Build build{create("creating a program", device.cl().clCreateProgramWithSource,
                       device.context(), 1, &start, &length)};
    // PoCL aborts when two threads run kernels that were built alike, so no two builds are.
    const std::string own = fmt::format("{} -D__CLCL_MEMBER_{}", options, device.index());
    cl_device_id id = device.info().id;
    build.status =
        device.cl().clBuildProgram(build.program.get(), 1, &id, own.c_str(), nullptr, nullptr);
    build.log = query<std::string>(device.cl().clGetProgramBuildInfo, build.program.get(), id,
                                   CL_PROGRAM_BUILD_LOG);
    if (build.status != CL_SUCCESS) build.program.reset();
    return build;
  };
}

Program::Program(std::shared_ptr<Engine> engine, Recipe recipe)
    : engine_(std::move(engine)), recipe_(std::move(recipe)), builds_(engine_->size()) {}

Program::~Program() = default;

std::shared_ptr<Program> Program::build(std::shared_ptr<Engine> engine, const Rewritten &source,
                                        std::string_view options) {
  // The rewriter has given the warnings; a driver's would be about generated code.
  const std::string all =
      fmt::format("-w {} {}", join(source.metadata.build_options, " "), options);
  Recipe recipe = [macros = source.metadata.device_macros,
                   compile = source_recipe(source.text, all)](Device &device) {
    if (auto problem = mismatch(macros, device.info()))
      return Build{nullptr, CL_BUILD_PROGRAM_FAILURE, *std::move(problem)};
    return compile(device);
  };
  std::shared_ptr<Program> program(new Program(std::move(engine), std::move(recipe)));
  program->log_ = source.log;
  program->build_first();
  program->adopt(source.metadata);
  if (program->engine().settings().schedule)
    for (std::size_t i = 0; i < program->engine().size(); ++i)
      program->request(program->engine().device(i));
  return program;
}

cl_program Program::build_first() {
  for (const std::size_t index : engine_->ranking()) {
    const Build &build = request(engine_->device(index)).get();
    if (!build.program) continue;
    log_ += build.log;
    return build.program.get();
  }
  const Build &first = builds_[engine_->ranking()[0]].get();
  throw Error(first.status,
              !first.log.empty() ? first.log : "the build failed with " + error_name(first.status));
}

void Program::adopt(metadata::Program metadata) {
  metadata_ = std::move(metadata);
  for (const metadata::Kernel &kernel : metadata_.kernels)
    kernels_.push_back(std::make_unique<Kernel>(*this, kernel));
}

std::shared_ptr<Kernel> Program::kernel(std::string_view name) {
  std::vector<std::string> names;
  for (const auto &kernel : kernels_) {
    if (kernel->name() == name) return {shared_from_this(), kernel.get()};
    names.push_back(kernel->name());
  }
  throw Error(CL_INVALID_KERNEL_NAME, fmt::format("the program has no kernel '{}'; it has {}", name,
                                                  names.empty() ? "none" : join(names, ", ")));
}

std::shared_future<Build> Program::request(Device &device) {
  const std::lock_guard lock(mutex_);
  std::shared_future<Build> &build = builds_[device.index()];
  if (build.valid()) return build;
  auto promise = std::make_shared<std::promise<Build>>();
  build = promise->get_future().share();
  device.background().post([promise, recipe = recipe_, &device, &recorder = engine_->recorder()] {
    const Time start = now();
    Build result;
    try {
      result = recipe(device);
    } catch (...) {
      const Error error = current_error();
      result = {nullptr, error.code(), error.what()};
    }
    recorder.add({Activity::Kind::Build, {}, device.index(), {start, now()}});
    promise->set_value(std::move(result));
  });
  return build;
}

bool Program::ready(const Device &device) {
  const std::lock_guard lock(mutex_);
  const std::shared_future<Build> &build = builds_[device.index()];
  return build.valid() && build.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

} // namespace clcl::exec
