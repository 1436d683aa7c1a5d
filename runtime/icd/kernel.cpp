// Kernels, their arguments and their queries.
#include "icd/kernel.hpp"

#include "exec/drivers/introspection.hpp"
#include "exec/programs/argument_setter.hpp"
#include "icd/sampler.hpp"

#include <cstring>
#include <fmt/core.h>
#include <thread>

namespace clcl::icd {
namespace {

using metadata::ParameterKind;
using std::size_t;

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
  kernel->instance(kernel->query_device());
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
  clone->indirect = original.indirect;
  clone->variant = original.variant;
  clone->launch = original.copy_values();
  return clone->hand_out();
}

template <class Handle> Handle handle_in(size_t size, const void *value) {
  require(size == sizeof(void *), CL_INVALID_ARG_SIZE);
  Handle handle = nullptr;
  if (value != nullptr) std::memcpy(&handle, value, size);
  return handle;
}

Setting memory_setting(Kernel &kernel, ParameterKind kind, cl_mem handle, const void *value) {
  if (handle == nullptr && is_buffer(kind)) return {kind, true};
  require(value != nullptr, CL_INVALID_ARG_VALUE);
  Memory &memory = Memory::from(handle);
  require(memory.context == kernel.program->context && (memory.image != nullptr) == is_image(kind),
          CL_INVALID_MEM_OBJECT);
  require(!(kind == ParameterKind::ReadImage && (memory.flags & CL_MEM_WRITE_ONLY) != 0) &&
              !(kind == ParameterKind::WriteImage && (memory.flags & CL_MEM_READ_ONLY) != 0),
          CL_INVALID_ARG_VALUE);
  if (memory.svm) kernel.expect_svm();
  return {kind,       true,
          handle,     memory.weak_from_this(),
          memory.svm, memory.svm && !memory.image ? memory.host_pointer : nullptr};
}

void set_kernel_argument(cl_kernel handle, cl_uint index, size_t size, const void *value) {
  Kernel &kernel = Kernel::from(handle);
  if (index >= kernel.settings.size()) kernel.reveal_added_parameter(index, size);
  const metadata::Parameter &parameter = kernel.parameter(index);
  Setting &setting = kernel.settings[index];
  exec::Argument &argument = kernel.launch.arguments[index];
  if (parameter.kind == ParameterKind::Value) {
    require(value != nullptr, CL_INVALID_ARG_VALUE);
    require(parameter.size != 0 ? size == parameter.size
                                : kernel.kernel->takes_value(index, size, value),
            CL_INVALID_ARG_SIZE);
    if (argument.value.size() != size) argument.value.resize(size);
    std::memcpy(argument.value.data(), value, size);
  } else if (parameter.kind == ParameterKind::Local) {
    require(value == nullptr, CL_INVALID_ARG_VALUE);
    require(size != 0, CL_INVALID_ARG_SIZE);
    argument.local_size = size;
  } else if (parameter.kind == ParameterKind::Sampler) {
    require(value != nullptr, CL_INVALID_ARG_VALUE);
    const Sampler &sampler = Sampler::from(handle_in<cl_sampler>(size, value));
    require(sampler.context == kernel.program->context, CL_INVALID_SAMPLER);
    argument.sampler = sampler.sampler;
    argument.value = exec::bytes_of(argument.sampler->flags());
  } else {
    setting = memory_setting(kernel, parameter.kind, handle_in<cl_mem>(size, value), value);
    kernel.buffers_changed = true;
  }
  setting.given = true;
}

/// Many programs set all arguments before each launch, and most to what they were. This takes a new
/// value of the old size, or the same buffer again.
[[gnu::always_inline]] inline bool renew_kernel_argument(cl_kernel handle, cl_uint index,
                                                         size_t size, const void *value) {
  Kernel *const kernel = Kernel::find(handle);
  if (kernel == nullptr || kernel->inherited() || index >= kernel->settings.size()) return false;
  const Setting &setting = kernel->settings[index];
  if (setting.kind != ParameterKind::Value) {
    if (size != sizeof(cl_mem) || handle_in<cl_mem>(size, value) != setting.handle) return false;
    return setting.handle != nullptr
               ? !setting.memory.expired()
               : setting.given && is_buffer(setting.kind) && setting.address == nullptr;
  }
  std::string &bytes = kernel->launch.arguments[index].value;
  if (!setting.given || size != bytes.size() || value == nullptr) return false;
  size == 4 ? std::memcpy(bytes.data(), value, 4) : std::memcpy(bytes.data(), value, size);
  return true;
}

/// The allocation that a kernel is pointed to. Rejects the call with `code` if there is none.
std::shared_ptr<Svm> svm_for(Kernel &kernel, const void *pointer, cl_int code) {
  Context &context = *kernel.program->context;
  std::shared_ptr<Svm> svm = Svm::at(context, pointer);
  // It may mark the end of an array.
  if (!svm) svm = Svm::at(context, static_cast<const std::byte *>(pointer) - 1);
  require(svm != nullptr, code);
  kernel.expect_svm();
  return svm;
}

void set_svm_argument(cl_kernel handle, cl_uint index, const void *pointer) {
  Kernel &kernel = Kernel::from(handle);
  kernel.program->context->member_with(&exec::DeviceInfo::svm);
  require(is_buffer(kernel.parameter(index).kind), CL_INVALID_ARG_VALUE);
  kernel.buffers_changed = true;
  kernel.settings[index] = {
      .kind = kernel.settings[index].kind,
      .given = true,
      .svm = pointer != nullptr ? svm_for(kernel, pointer, CL_INVALID_ARG_VALUE) : nullptr,
      .address = pointer};
}

void set_execution_info(cl_kernel handle, cl_kernel_exec_info name, size_t size,
                        const void *value) {
  Kernel &kernel = Kernel::from(handle);
  kernel.program->context->member_with(&exec::DeviceInfo::svm);
  if (name == CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM) {
    require(value != nullptr && size == sizeof(cl_bool), CL_INVALID_VALUE);
    return require(*static_cast<const cl_bool *>(value) == CL_FALSE, CL_INVALID_OPERATION);
  }
  require(name == CL_KERNEL_EXEC_INFO_SVM_PTRS && (value != nullptr || size == 0) &&
              size % sizeof(void *) == 0,
          CL_INVALID_VALUE);
  std::vector<std::weak_ptr<Svm>> named;
  for (const void *pointer :
       std::span(static_cast<const void *const *>(value), size / sizeof(void *)))
    if (pointer != nullptr) named.push_back(svm_for(kernel, pointer, CL_INVALID_VALUE));
  kernel.indirect = std::move(named);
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
    cl_kernel real = kernel.kernel->instance(kernel.kernel->query_device()).kernel.get();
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
  // A driver need not describe the parameters of SPIR-V.
  require(!parameter.type.empty(), CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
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

/// The device that a query of the kernel is about, and the member that answers for it.
std::pair<Device &, exec::Device &> queried_device(const Kernel &kernel, cl_device_id target) {
  const Context &context = *kernel.program->context;
  require(target != nullptr || context.devices.size() == 1, CL_INVALID_DEVICE);
  Device &device = target != nullptr ? context.device(target) : context.device();
  // The primary answers, so that the answer does not depend on which other builds have ended. A
  // member that cannot run a group of the stated size is left out of the launch.
  const auto pinned = context.member_for(device);
  return {device, pinned ? context.engine->device(*pinned) : kernel.kernel->query_device()};
}

void get_work_group_info(const Answer &answer, cl_kernel handle, cl_device_id target,
                         cl_kernel_work_group_info name) {
  const Kernel &kernel = Kernel::from(handle);
  const auto [device, member] = queried_device(kernel, target);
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
    for (const exec::Argument &argument : kernel.launch.arguments) size += argument.local_size;
    return answer.as<cl_ulong>(size);
  }
  case CL_KERNEL_SPILL_MEM_SIZE_INTEL:
    require(device.sub_groups() && device.primary().has("cl_intel_required_subgroup_size"),
            CL_INVALID_VALUE);
    [[fallthrough]];
  case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE:
  case CL_KERNEL_PRIVATE_MEM_SIZE:
    return answer.as<cl_ulong>(exec::query<cl_ulong>(
        member.cl().clGetKernelWorkGroupInfo, instance.kernel.get(), member.info().id, name));
  default: throw Rejection{CL_INVALID_VALUE};
  }
}

void get_sub_group_info(const Answer &answer, cl_kernel handle, cl_device_id target,
                        cl_kernel_sub_group_info name, size_t input_size, const void *input) {
  const Kernel &kernel = Kernel::from(handle);
  const auto [device, member] = queried_device(kernel, target);
  require(device.sub_groups() && member.info().sub_groups, CL_INVALID_OPERATION);
  const auto ask = member.info().version >= 210 ? member.cl().clGetKernelSubGroupInfo
                                                : member.cl().clGetKernelSubGroupInfoKHR;
  const cl_int status = ask(kernel.kernel->instance(member).kernel.get(), member.info().id, name,
                            input_size, input, answer.capacity, answer.value, answer.size);
  require(status == CL_SUCCESS, status);
}

} // namespace

Kernel::Kernel(Program &owner, std::shared_ptr<exec::Kernel> inner)
    : program(owner.shared_from_this()), kernel(std::move(inner)), launch{kernel} {
  fit_settings();
  ++program->kernels;
}

void Kernel::fit_settings() {
  settings.resize(kernel->uses().size());
  launch.arguments.resize(settings.size());
  for (size_t i = 0; i < settings.size(); ++i) settings[i].kind = kernel->use(i).kind;
}

void Kernel::reveal_added_parameter(cl_uint index, size_t size) {
  constexpr size_t vectors = 3;
  const metadata::Kernel &described = kernel->metadata();
  const size_t added = index - settings.size();
  const size_t origins =
      std::ranges::count_if(described.parameters, metadata::is_buffer, &metadata::Parameter::kind);
  const auto state = program->state();
  if (!state->with_added_parameters.valid() || !described.rewritten ||
      &kernel->program() != state->executable.get() || added >= vectors + origins ||
      size != (added < vectors ? sizeof(cl_ulong4) : sizeof(cl_long)))
    return;
  auto whole = state->with_added_parameters.get()->kernel(described.name);
  require(whole != nullptr, CL_INVALID_ARG_INDEX);
  while (!start_use()) std::this_thread::yield();
  launch.kernel = kernel = std::move(whole);
  fit_settings();
  has_range = false;
  buffers_changed = true;
  end_use(false);
  if (variant) variant = svm_variant(kernel);
}

void Kernel::reject_unset(size_t index) {
  const std::string &name = kernel->metadata().parameters[index].name;
  if (!name.starts_with("clcl") || !name.ends_with("_first_group") || explained_.test_and_set())
    throw Rejection{CL_INVALID_KERNEL_ARGS};
  const std::string refusal = program->state()->trailer_refusal;
  throw exec::Error(
      CL_INVALID_KERNEL_ARGS,
      fmt::format("kernel '{}' cannot be launched: its parameters from '{}' on, which "
                  "clcl-rewrite has added, are not set. {}",
                  kernel->name(), name,
                  !refusal.empty()
                      ? refusal
                      : "clcl sets them if the source ends with the comment 'clcl-metadata', "
                        "which an earlier clcl-rewrite did not write; rewrite the original "
                        "again and pass all of the result, or pass the original"));
}

exec::Launch Kernel::copy_values() const {
  exec::Launch copy{kernel};
  for (const exec::Argument &argument : launch.arguments)
    copy.arguments.push_back(
        {.value = argument.value, .local_size = argument.local_size, .sampler = argument.sampler});
  return copy;
}

void install_kernel(cl_icd_dispatch &table) {
  table.clCreateKernel = entry<create_kernel>;
  table.clCreateKernelsInProgram = entry<create_kernels_in_program>;
  table.clCloneKernel = entry<clone_kernel>;
  table.clRetainKernel = entry<Kernel::retain>;
  table.clReleaseKernel = entry<Kernel::release>;
  table.clSetKernelArg = entry<set_kernel_argument, renew_kernel_argument>;
  table.clSetKernelArgSVMPointer = entry<set_svm_argument>;
  table.clSetKernelExecInfo = entry<set_execution_info>;
  table.clGetKernelInfo = info_entry<get_kernel_info>;
  table.clGetKernelArgInfo = info_entry<get_argument_info>;
  table.clGetKernelWorkGroupInfo = info_entry<get_work_group_info>;
  table.clGetKernelSubGroupInfo = table.clGetKernelSubGroupInfoKHR = info_entry<get_sub_group_info>;
}

} // namespace clcl::icd
