// Kernels, their arguments and their launches. Programs see only the parameters that they wrote.
#include "exec/drivers/introspection.hpp"
#include "exec/launch/launch.hpp"
#include "icd/memory.hpp"
#include "icd/program.hpp"
#include "icd/queue.hpp"
#include "icd/sampler.hpp"

#include <cstring>

namespace clcl::icd {
namespace {

using metadata::ParameterKind;
using std::size_t;

/// An argument as it was set. A kernel does not keep its buffers alive, but a launch does.
struct Setting {
  exec::Argument argument;
  std::optional<std::weak_ptr<Memory>> memory;
};

class Kernel : public Counted<Kernel, _cl_kernel, CL_INVALID_KERNEL> {
public:
  Kernel(Program &owner, std::shared_ptr<exec::Kernel> inner)
      : program(owner.shared_from_this()), kernel(std::move(inner)),
        settings(kernel->metadata().parameters.size()) {
    ++program->kernels;
  }
  ~Kernel() { --program->kernels; }

  const metadata::Parameter &parameter(cl_uint index) const {
    require(index < settings.size(), CL_INVALID_ARG_INDEX);
    return kernel->metadata().parameters[index];
  }

  const std::shared_ptr<Program> program;
  const std::shared_ptr<exec::Kernel> kernel;
  std::vector<std::optional<Setting>> settings;
};

std::shared_ptr<exec::Program> executable_of(Program &program) {
  auto executable = program.state()->executable;
  require(executable != nullptr, CL_INVALID_PROGRAM_EXECUTABLE);
  return executable;
}

cl_kernel create_kernel(cl_program handle, const char *name) {
  Program &program = Program::from(handle);
  const auto executable = executable_of(program);
  require(name != nullptr, CL_INVALID_VALUE);
  auto kernel = executable->kernel(name);
  require(kernel != nullptr, CL_INVALID_KERNEL_NAME);
  // A driver may lack a kernel that was built, as PoCL does one with a built-in's name.
  kernel->instance(kernel->spokesman());
  return std::make_shared<Kernel>(program, std::move(kernel))->hand_out();
}

void create_kernels_in_program(cl_program handle, cl_uint capacity, cl_kernel *out,
                               cl_uint *count) {
  const std::vector<std::string> names = executable_of(Program::from(handle))->kernel_names();
  require(out == nullptr || capacity >= names.size(), CL_INVALID_VALUE);
  for (size_t i = 0; out != nullptr && i < names.size(); ++i)
    out[i] = create_kernel(handle, names[i].c_str());
  if (count != nullptr) *count = names.size();
}

cl_kernel clone_kernel(cl_kernel handle) {
  const Kernel &original = Kernel::from(handle);
  const auto clone = std::make_shared<Kernel>(*original.program, original.kernel);
  clone->settings = original.settings;
  return clone->hand_out();
}

template <class Handle> Handle handle_in(size_t size, const void *value) {
  require(size == sizeof(void *), CL_INVALID_ARG_SIZE);
  Handle handle = nullptr;
  if (value != nullptr) std::memcpy(&handle, value, size);
  return handle;
}

Setting memory_setting(const Kernel &kernel, ParameterKind kind, size_t size, const void *value) {
  cl_mem handle = handle_in<cl_mem>(size, value);
  if (handle == nullptr && is_buffer(kind)) return {};
  require(value != nullptr, CL_INVALID_ARG_VALUE);
  Memory &memory = Memory::from(handle);
  require(memory.context == kernel.program->context && (memory.image != nullptr) == is_image(kind),
          CL_INVALID_MEM_OBJECT);
  require(!(kind == ParameterKind::ReadImage && (memory.flags & CL_MEM_WRITE_ONLY) != 0) &&
              !(kind == ParameterKind::WriteImage && (memory.flags & CL_MEM_READ_ONLY) != 0),
          CL_INVALID_ARG_VALUE);
  return {{.range = memory.range}, memory.weak_from_this()};
}

void set_kernel_argument(cl_kernel handle, cl_uint index, size_t size, const void *value) {
  Kernel &kernel = Kernel::from(handle);
  const metadata::Parameter &parameter = kernel.parameter(index);
  Setting setting;
  if (parameter.kind == ParameterKind::Value) {
    require(value != nullptr, CL_INVALID_ARG_VALUE);
    require(parameter.size != 0 ? size == parameter.size
                                : kernel.kernel->takes_value(index, size, value),
            CL_INVALID_ARG_SIZE);
    setting.argument.value.assign(static_cast<const char *>(value), size);
  } else if (parameter.kind == ParameterKind::Local) {
    require(value == nullptr, CL_INVALID_ARG_VALUE);
    require(size != 0, CL_INVALID_ARG_SIZE);
    setting.argument.local_size = size;
  } else if (parameter.kind == ParameterKind::Sampler) {
    require(value != nullptr, CL_INVALID_ARG_VALUE);
    const Sampler &sampler = Sampler::from(handle_in<cl_sampler>(size, value));
    require(sampler.context == kernel.program->context, CL_INVALID_SAMPLER);
    setting.argument.sampler = sampler.sampler;
  } else {
    setting = memory_setting(kernel, parameter.kind, size, value);
  }
  kernel.settings[index] = std::move(setting);
}

void get_kernel_info(const Answer &answer, cl_kernel handle, cl_kernel_info name) {
  const Kernel &kernel = Kernel::from(handle);
  switch (name) {
  case CL_KERNEL_FUNCTION_NAME: return answer.text(kernel.kernel->name());
  case CL_KERNEL_NUM_ARGS: return answer.as<cl_uint>(kernel.settings.size());
  case CL_KERNEL_REFERENCE_COUNT: return answer.as<cl_uint>(kernel.references());
  case CL_KERNEL_CONTEXT: return answer.as<cl_context>(kernel.program->context->handle());
  case CL_KERNEL_PROGRAM: return answer.as<cl_program>(kernel.program->handle());
  case CL_KERNEL_ATTRIBUTES: {
    cl_kernel real = kernel.kernel->instance(kernel.kernel->spokesman()).kernel.get();
    return answer.text(exec::query<std::string>(exec::driver(real).clGetKernelInfo, real, name));
  }
  default: throw Rejection{CL_INVALID_VALUE};
  }
}

/// The specification asks for `-cl-kernel-arg-info`, but drivers answer without it.
void get_argument_info(const Answer &answer, cl_kernel handle, cl_uint index,
                       cl_kernel_arg_info name) {
  const Kernel &kernel = Kernel::from(handle);
  const metadata::Parameter &parameter = kernel.parameter(index);
  switch (name) {
  case CL_KERNEL_ARG_ADDRESS_QUALIFIER:
    return answer.as<cl_uint>(exec::qualifiers_of(parameter.kind).address);
  case CL_KERNEL_ARG_ACCESS_QUALIFIER:
    return answer.as<cl_uint>(exec::qualifiers_of(parameter.kind).access);
  case CL_KERNEL_ARG_TYPE_NAME: return answer.text(parameter.type);
  case CL_KERNEL_ARG_TYPE_QUALIFIER:
    return answer.as<cl_kernel_arg_type_qualifier>(parameter.qualifiers);
  case CL_KERNEL_ARG_NAME: return answer.text(parameter.name);
  default: throw Rejection{CL_INVALID_VALUE};
  }
}

void get_work_group_info(const Answer &answer, cl_kernel handle, cl_device_id target,
                         cl_kernel_work_group_info name) {
  const Kernel &kernel = Kernel::from(handle);
  const Context &context = *kernel.program->context;
  require(target != nullptr || context.devices.size() == 1, CL_INVALID_DEVICE);
  Device &device = target != nullptr ? context.device(target) : context.device();
  // The lead answers, so that the answer does not depend on which other builds have ended. A member
  // that cannot run a group of the stated size is left out of the launch.
  const auto pinned = context.member_for(device);
  exec::Device &member = pinned ? context.engine->device(*pinned) : kernel.kernel->spokesman();
  const exec::Kernel::Instance &instance = kernel.kernel->instance(member);
  switch (name) {
  case CL_KERNEL_WORK_GROUP_SIZE:
    if (kernel.kernel->metadata().required_local_size)
      return answer.as<size_t>(instance.largest_group);
    return answer.as<size_t>(
        std::min(instance.largest_group, device.least<size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE)));
  case CL_KERNEL_COMPILE_WORK_GROUP_SIZE:
    return answer.as<plan::Index3>(
        kernel.kernel->metadata().required_local_size.value_or(plan::Index3{}));
  case CL_KERNEL_LOCAL_MEM_SIZE: {
    cl_ulong size = instance.local_memory;
    for (const auto &setting : kernel.settings) size += setting ? setting->argument.local_size : 0;
    return answer.as<cl_ulong>(size);
  }
  case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
  case CL_KERNEL_PRIVATE_MEM_SIZE:
    return answer.as<cl_ulong>(exec::query<cl_ulong>(
        member.cl().clGetKernelWorkGroupInfo, instance.kernel.get(), member.info().id, name));
  default: throw Rejection{CL_INVALID_VALUE};
  }
}

std::vector<exec::Argument> arguments_of(const Kernel &kernel) {
  std::vector<exec::Argument> arguments;
  arguments.reserve(kernel.settings.size());
  for (const auto &setting : kernel.settings) {
    require(setting.has_value(), CL_INVALID_KERNEL_ARGS);
    exec::Argument &argument = arguments.emplace_back(setting->argument);
    if (!setting->memory) continue;
    // Programs leave released buffers in parameters that the kernel no longer uses.
    if (std::shared_ptr<Memory> memory = setting->memory->lock()) {
      argument.image = memory->image;
      argument.storage = {memory, memory->storage.get()};
    } else {
      argument.range = {};
    }
  }
  return arguments;
}

void enqueue_launch(cl_command_type type, cl_command_queue target, cl_kernel handle,
                    cl_uint dimensions, const size_t *offset, const size_t *global,
                    const size_t *local, const Events &events) {
  Queue &queue = Queue::from(target);
  const Kernel &kernel = Kernel::from(handle);
  require(kernel.program->context == queue.context, CL_INVALID_CONTEXT);
  require(dimensions >= 1 && dimensions <= 3, CL_INVALID_WORK_DIMENSION);
  exec::Launch launch{
      .kernel = kernel.kernel, .dimensions = dimensions, .arguments = arguments_of(kernel)};
  const Request request{type, kernel.kernel->name(), Pace::Quick, events};
  // Since OpenCL 2.1, an empty range is a launch that does nothing.
  if (global == nullptr || std::find(global, global + dimensions, 0) != global + dimensions)
    return queue.enqueue(request, [](exec::Command &) {});

  std::copy_n(global, dimensions, launch.global.begin());
  if (offset != nullptr) std::copy_n(offset, dimensions, launch.offset.begin());
  // Drivers take a local size of all zeros as an open one.
  if (local != nullptr &&
      std::any_of(local, local + dimensions, [](size_t size) { return size != 0; }))
    std::copy_n(local, dimensions, launch.local.emplace(plan::Index3{1, 1, 1}).begin());
  try {
    exec::check_range(launch);
  } catch (const exec::Error &error) {
    throw Rejection{error.code()};
  }
  queue.enqueue(request, [launch = std::move(launch)](exec::Command &command) {
    exec::run(launch, command);
  });
}

void enqueue_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                   const size_t *offset, const size_t *global, const size_t *local, cl_uint count,
                   const cl_event *list, cl_event *result) {
  enqueue_launch(CL_COMMAND_NDRANGE_KERNEL, queue, kernel, dimensions, offset, global, local,
                 {count, list, result});
}

void enqueue_task(cl_command_queue queue, cl_kernel kernel, cl_uint count, const cl_event *list,
                  cl_event *result) {
  const size_t one = 1;
  enqueue_launch(CL_COMMAND_TASK, queue, kernel, 1, nullptr, &one, &one, {count, list, result});
}

} // namespace

void install_kernel(cl_icd_dispatch &table) {
  table.clCreateKernel = entry<create_kernel>;
  table.clCreateKernelsInProgram = entry<create_kernels_in_program>;
  table.clCloneKernel = entry<clone_kernel>;
  table.clRetainKernel = entry<Kernel::retain>;
  table.clReleaseKernel = entry<Kernel::release>;
  table.clSetKernelArg = entry<set_kernel_argument>;
  table.clGetKernelInfo = info_entry<get_kernel_info>;
  table.clGetKernelArgInfo = info_entry<get_argument_info>;
  table.clGetKernelWorkGroupInfo = info_entry<get_work_group_info>;
  table.clEnqueueNDRangeKernel = entry<enqueue_range>;
  table.clEnqueueTask = entry<enqueue_task>;
}

} // namespace clcl::icd
