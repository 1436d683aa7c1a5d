// Programs, kernels and launches.
#include "memory.hpp"
#include "scheduler.hpp"

#include <algorithm>
#include <cstring>
#include <optional>
#include <span>

namespace clcl::posing {
namespace {

/// PoCL takes seconds to give a binary, so that of a program built from source is this and the
/// source.
constexpr std::string_view binary_prefix = "// A posing binary\n";

/// A posing SPIR-V module has declarations, which are ignored, and from this line on its code in
/// OpenCL C. There, the `uint` constant N is `CONSTANT_N`.
constexpr std::string_view spirv_code = "// Posing SPIR-V\n";
/// Each work-item is a sub-group.
constexpr std::string_view sub_group_functions = "#define get_sub_group_size() 1U\n"
                                                 "#define sub_group_reduce_add(x) (x)\n";

struct Program : Wrapper<cl_program, CL_INVALID_PROGRAM, &Table::clReleaseProgram> {
  std::string source;
  bool built_from_source = false;
  std::string constants; ///< As build options.
};

struct Argument {
  std::size_t size = 0;
  std::optional<std::string> value;
  /// Setting an argument does not keep its object alive; only a launch does.
  std::optional<std::weak_ptr<Object>> object;
  const void *svm = nullptr;
};

struct Kernel : Wrapper<cl_kernel, CL_INVALID_KERNEL, &Table::clReleaseKernel> {
  std::shared_ptr<Program> program;
  std::size_t identity = 0; ///< The same for one name and source on all GPUs.
  std::map<cl_uint, Argument> arguments;
};

cl_program program_from_source(const std::shared_ptr<Context> &context, std::string source) {
  const auto program = make_object<Program>(context);
  program->source = std::move(source);
  if (has_later_features() && program->source.find("sub_group") != std::string::npos)
    program->source.insert(0, sub_group_functions);
  const char *text = program->source.c_str();
  program->real =
      create_real<&Table::clCreateProgramWithSource>(Real()->context, 1, &text, nullptr);
  return hand_out(program);
}

cl_program create_with_source(const Ref<Context> &context, cl_uint count, const char **strings,
                              const std::size_t *lengths, cl_int *) {
  std::string source;
  for (cl_uint i = 0; i < count; ++i)
    source.append(strings[i],
                  lengths != nullptr && lengths[i] != 0 ? lengths[i] : std::strlen(strings[i]));
  return program_from_source(context, std::move(source));
}

cl_program create_with_spirv(const Ref<Context> &context, const void *bytes, std::size_t size,
                             cl_int *) {
  const std::string_view text(static_cast<const char *>(bytes), size);
  require(text.find(spirv_code) != text.npos, CL_INVALID_VALUE);
  return program_from_source(context, std::string(text.substr(text.find(spirv_code))));
}

void set_constant(const Ref<Program> &program, cl_uint id, std::size_t size, const void *value) {
  const std::string name = "CONSTANT_" + std::to_string(id);
  require(program->source.find(name) != std::string::npos, CL_INVALID_SPEC_ID);
  cl_uint number = 0;
  require(size == sizeof number, CL_INVALID_VALUE);
  std::memcpy(&number, value, size);
  program->constants += " -D" + name + '=' + std::to_string(number);
}

cl_program create_with_binary(const Ref<Context> &context, cl_uint, const cl_device_id *,
                              const std::size_t *sizes, const unsigned char **binaries,
                              cl_int *statuses, cl_int *) {
  const std::string_view binary(reinterpret_cast<const char *>(binaries[0]), sizes[0]);
  if (statuses != nullptr) *statuses = CL_SUCCESS;
  if (binary.starts_with(binary_prefix))
    return program_from_source(context, std::string(binary.substr(binary_prefix.size())));
  const auto program = make_object<Program>(context);
  const Real real;
  program->real = create_real<&Table::clCreateProgramWithBinary>(real->context, 1, &real->device,
                                                                 sizes, binaries, statuses);
  return hand_out(program);
}

/// clcl gives each member options of its own, lest PoCL run one kernel on two threads. Here one
/// thread runs all, so every GPU builds as member 1, and PoCL compiles once for all of them.
std::string shared_options(const char *given) {
  constexpr std::string_view member = "-D__CLCL_MEMBER_";
  std::string options = given != nullptr ? given : "";
  if (const std::size_t at = options.find(member); at != options.npos)
    options.replace(at + member.size(), options.find(' ', at) - at - member.size(), "1");
  return options;
}

using Notify = void (*)(cl_program, void *);

void build_program(const Ref<Program> &program, cl_uint, const cl_device_id *, const char *given,
                   Notify notify, void *) {
  require(notify == nullptr, CL_INVALID_VALUE);
  const Real real;
  const auto build = [&](const std::string &options) {
    return real->cl.clBuildProgram(program->real, 1, &real->device, options.c_str(), nullptr,
                                   nullptr);
  };
  program->built_from_source = !program->source.empty();
  // Like clcl on PoCL itself, this prefers the default language version to a 1.x.
  const std::string options = shared_options(given) + program->constants;
  const std::size_t at = options.find(" -cl-std=CL1.");
  if (at == options.npos ||
      build(std::string(options).erase(at, options.find(' ', at + 1) - at)) != CL_SUCCESS)
    check(build(options));
}

std::vector<cl_program> real_programs(cl_uint count, const cl_program *programs) {
  std::vector<cl_program> reals;
  for (cl_program program : std::span(programs, count))
    reals.push_back(Ref<Program>(program)->real);
  return reals;
}

void compile_program(const Ref<Program> &program, cl_uint, const cl_device_id *,
                     const char *options, cl_uint count, const cl_program *headers,
                     const char **names, Notify notify, void *) {
  require(notify == nullptr, CL_INVALID_VALUE);
  const std::vector<cl_program> reals = real_programs(count, headers);
  const Real real;
  check(real->cl.clCompileProgram(program->real, 1, &real->device,
                                  (shared_options(options) + program->constants).c_str(), count,
                                  count != 0 ? reals.data() : nullptr, names, nullptr, nullptr));
}

cl_program link_program(const Ref<Context> &context, cl_uint, const cl_device_id *,
                        const char *options, cl_uint count, const cl_program *inputs, Notify notify,
                        void *, cl_int *) {
  require(notify == nullptr, CL_INVALID_VALUE);
  const auto program = make_object<Program>(context);
  const Real real;
  cl_int status = CL_SUCCESS;
  program->real =
      real->cl.clLinkProgram(real->context, 1, &real->device, options, count,
                             real_programs(count, inputs).data(), nullptr, nullptr, &status);
  check(status);
  return hand_out(program);
}

void program_info(const Ref<Program> &program, cl_program_info name, std::size_t room, void *value,
                  std::size_t *needed) {
  const Answer answer{room, value, needed};
  if (name == CL_PROGRAM_CONTEXT) return answer(program->context.get());
  if (name == CL_PROGRAM_DEVICES) return answer(program->context->device);
  if (!program->built_from_source ||
      (name != CL_PROGRAM_BINARY_SIZES && name != CL_PROGRAM_BINARIES))
    return check(Real()->cl.clGetProgramInfo(program->real, name, room, value, needed));
  const std::string binary = std::string(binary_prefix) + program->source;
  if (name == CL_PROGRAM_BINARY_SIZES) return answer(binary.size());
  if (value != nullptr) binary.copy(*static_cast<char **>(value), binary.size());
  if (needed != nullptr) *needed = sizeof(char *);
}

/// For queries that take a device.
template <class T, auto Slot>
void ask_on_device(const Ref<T> &object, cl_device_id, cl_uint name, std::size_t room, void *value,
                   std::size_t *needed) {
  const Real real;
  check((real->cl.*Slot)(object->real, real->device, name, room, value, needed));
}

cl_kernel create_kernel(const Ref<Program> &program, const char *name, cl_int *) {
  const auto kernel = make_object<Kernel>(program->context);
  kernel->program = program;
  kernel->identity = std::hash<std::string>()(program->source + name);
  kernel->real = create_real<&Table::clCreateKernel>(program->real, name);
  return hand_out(kernel);
}

void kernel_info(const Ref<Kernel> &kernel, cl_kernel_info name, std::size_t room, void *value,
                 std::size_t *needed) {
  if (name == CL_KERNEL_CONTEXT) return Answer{room, value, needed}(kernel->context.get());
  if (name == CL_KERNEL_PROGRAM) return Answer{room, value, needed}(kernel->program.get());
  check(Real()->cl.clGetKernelInfo(kernel->real, name, room, value, needed));
}

void argument_info(const Ref<Kernel> &kernel, cl_uint index, cl_kernel_arg_info name,
                   std::size_t room, void *value, std::size_t *needed) {
  require(!kernel->program->source.starts_with(spirv_code), CL_KERNEL_ARG_INFO_NOT_AVAILABLE);
  check(Real()->cl.clGetKernelArgInfo(kernel->real, index, name, room, value, needed));
}

void sub_group_info(const Ref<Kernel> &, cl_device_id, cl_kernel_sub_group_info name, std::size_t,
                    const void *, std::size_t room, void *value, std::size_t *needed) {
  require(name == CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, CL_INVALID_VALUE);
  Answer{room, value, needed}(std::size_t(1));
}

void set_svm_argument(const Ref<Kernel> &kernel, cl_uint index, const void *pointer) {
  kernel->arguments[index] = {.svm = pointer};
}

void set_execution_info(const Ref<Kernel> &, cl_kernel_exec_info name, std::size_t size,
                        const void *) {
  require(name == CL_KERNEL_EXEC_INFO_SVM_PTRS && size != 0, CL_INVALID_VALUE);
}

void set_real_argument(const Kernel &kernel, cl_uint index, const Argument &argument) {
  if (argument.svm != nullptr)
    return check(Real()->cl.clSetKernelArgSVMPointer(kernel.real, index, argument.svm));
  check(Real()->cl.clSetKernelArg(kernel.real, index, argument.size,
                                  argument.value ? argument.value->data() : nullptr));
}

void set_argument(const Ref<Kernel> &kernel, cl_uint index, std::size_t size, const void *value) {
  Argument argument{size};
  void *handle = nullptr;
  if (value != nullptr) argument.value.emplace(static_cast<const char *>(value), size);
  if (value != nullptr && size == sizeof handle) std::memcpy(&handle, value, size);
  const std::shared_ptr<Object> object = find_object(handle);
  if (object) {
    require(object->context == kernel->context, CL_INVALID_MEM_OBJECT);
    if (object->invalid == Sampler::bad_handle)
      handle = static_cast<Sampler &>(*object).real;
    else
      handle = Ref<Memory>(static_cast<cl_mem>(handle))->real;
    std::memcpy(argument.value->data(), &handle, size);
    argument.object = object;
  }
  set_real_argument(*kernel, index, argument);
  kernel->arguments[index] = std::move(argument);
}

/// `whole_time` makes a split pay whatever the size of the launch: the kernel's largest launch so
/// far takes all of it, and a smaller one its share.
Nanoseconds duration_of(const Queue &queue, const Kernel &kernel, Nanoseconds groups) {
  static std::mutex mutex;
  static auto &most_groups = *new std::map<std::size_t, Nanoseconds>;
  const std::lock_guard lock(mutex);
  Nanoseconds &most = most_groups[kernel.identity];
  most = std::max({most, groups, Nanoseconds(1)});
  return queue.launch_time + groups * queue.group_time + queue.whole_time * groups / most;
}

void launch(const Ref<Queue> &queue, const Ref<Kernel> &kernel, cl_uint dimensions,
            const std::size_t *offset, const std::size_t *global, const std::size_t *local,
            cl_uint count, const cl_event *list, cl_event *event) {
  require(kernel->context == queue->context, CL_INVALID_CONTEXT);
  require(dimensions >= 1 && dimensions <= 3, CL_INVALID_WORK_DIMENSION);
  std::array<std::size_t, 3> offsets{}, globals{}, locals{};
  std::size_t groups = 1;
  for (cl_uint d = 0; d < dimensions; ++d) {
    offsets[d] = offset != nullptr ? offset[d] : 0;
    globals[d] = global[d];
    if (local == nullptr) continue;
    require(local[d] != 0 && global[d] % local[d] == 0, CL_INVALID_WORK_GROUP_SIZE);
    locals[d] = local[d];
    groups *= global[d] / local[d];
  }
  std::vector<std::shared_ptr<Object>> objects;
  for (const auto &[index, argument] : kernel->arguments)
    if (argument.object)
      require(objects.emplace_back(argument.object->lock()) != nullptr, CL_INVALID_KERNEL_ARGS);

  const auto run = [=, objects = std::move(objects), arguments = kernel->arguments] {
    const Real real;
    for (const auto &[index, argument] : arguments) set_real_argument(*kernel, index, argument);
    run_real<&Table::clEnqueueNDRangeKernel>(kernel->real, dimensions, offsets.data(),
                                             globals.data(),
                                             locals[0] != 0 ? locals.data() : nullptr);
  };
  submit(queue, CL_COMMAND_NDRANGE_KERNEL, {count, list, event}, run, false,
         duration_of(*queue, *kernel, Nanoseconds(groups)));
}

} // namespace

void add_program_entries(Table &table) {
  table.clCreateProgramWithSource = entry<create_with_source>;
  table.clCreateProgramWithBinary = entry<create_with_binary>;
  table.clCreateProgramWithIL = entry<create_with_spirv>;
  table.clSetProgramSpecializationConstant = entry<set_constant>;
  table.clBuildProgram = entry<build_program>;
  table.clCompileProgram = entry<compile_program>;
  table.clLinkProgram = entry<link_program>;
  table.clGetProgramInfo = entry<program_info>;
  table.clGetProgramBuildInfo = entry<ask_on_device<Program, &Table::clGetProgramBuildInfo>>;
  table.clRetainProgram = entry<retain<Program>>;
  table.clReleaseProgram = entry<release<Program>>;
  table.clCreateKernel = entry<create_kernel>;
  table.clGetKernelInfo = entry<kernel_info>;
  table.clGetKernelArgInfo = entry<argument_info>;
  table.clGetKernelWorkGroupInfo = entry<ask_on_device<Kernel, &Table::clGetKernelWorkGroupInfo>>;
  table.clSetKernelArg = entry<set_argument>;
  table.clSetKernelArgSVMPointer = entry<set_svm_argument>;
  table.clSetKernelExecInfo = entry<set_execution_info>;
  table.clGetKernelSubGroupInfo = entry<sub_group_info>;
  table.clRetainKernel = entry<retain<Kernel>>;
  table.clReleaseKernel = entry<release<Kernel>>;
  table.clEnqueueNDRangeKernel = entry<launch>;
}

} // namespace clcl::posing
