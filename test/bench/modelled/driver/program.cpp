// Programs, which build at once and have no binaries, and kernels, which only take time.
#include "objects.hpp"

namespace clcl::modelled {
namespace {

struct Program : Object {
  std::vector<cl_device_id> devices;
  /// Holds a kernel that clcl has fused from two. Its name gives no time, so it does not build.
  bool fused = false;
};

struct Kernel : Object {
  double item_time = 0;
};

cl_program create_program(cl_context context, cl_uint count, const char **texts,
                          const std::size_t *lengths, cl_int *status) {
  std::string source;
  for (cl_uint i = 0; i < count; ++i)
    source.append(texts[i],
                  lengths != nullptr && lengths[i] != 0 ? lengths[i] : std::strlen(texts[i]));
  const bool fused = source.find("void clcl_fused") != std::string::npos;
  return hand_out<cl_program>(new Program{{}, as<Context>(context).devices, fused}, status);
}

cl_int build(cl_program program, cl_uint, const cl_device_id *, const char *,
             void (*notify)(cl_program, void *), void *data) {
  if (notify != nullptr) notify(program, data);
  return as<Program>(program).fused ? CL_BUILD_PROGRAM_FAILURE : CL_SUCCESS;
}

cl_int program_info(cl_program program, cl_program_info name, std::size_t room, void *value,
                    std::size_t *needed) {
  const Answer answer{room, value, needed};
  const auto &devices = as<Program>(program).devices;
  switch (name) {
  case CL_PROGRAM_NUM_DEVICES: return answer.of<cl_uint>(devices.size());
  case CL_PROGRAM_DEVICES: return answer.list(devices);
  case CL_PROGRAM_BINARY_SIZES: return answer.list(std::vector<std::size_t>(devices.size()));
  default: return CL_INVALID_VALUE;
  }
}

cl_int build_info(cl_program program, cl_device_id, cl_program_build_info name, std::size_t room,
                  void *value, std::size_t *needed) {
  if (name != CL_PROGRAM_BUILD_LOG) return CL_INVALID_VALUE;
  return Answer{room, value, needed}.text(as<Program>(program).fused ? "fused kernels have no model"
                                                                     : "");
}

cl_kernel create_kernel(cl_program, const char *name, cl_int *status) {
  return hand_out<cl_kernel>(new Kernel{{}, work_item_time(name)}, status);
}

cl_int work_group_info(cl_kernel, cl_device_id, cl_kernel_work_group_info name, std::size_t room,
                       void *value, std::size_t *needed) {
  const Answer answer{room, value, needed};
  switch (name) {
  case CL_KERNEL_WORK_GROUP_SIZE: return answer.of<std::size_t>(1024);
  case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: return answer.of<std::size_t>(32);
  case CL_KERNEL_COMPILE_WORK_GROUP_SIZE: return answer.list<std::size_t>({0, 0, 0});
  case CL_KERNEL_LOCAL_MEM_SIZE:
  case CL_KERNEL_PRIVATE_MEM_SIZE: return answer.of<cl_ulong>(0);
  default: return CL_INVALID_VALUE;
  }
}

cl_int launch(cl_command_queue handle, cl_kernel kernel, cl_uint dimensions, const std::size_t *,
              const std::size_t *global, const std::size_t *, cl_uint count, const cl_event *waits,
              cl_event *event) {
  Queue &queue = as<Queue>(handle);
  double time = as<Kernel>(kernel).item_time;
  for (cl_uint i = 0; i < dimensions; ++i) time *= global[i];
  return enqueue(queue, &queue.device->compute, queue.device->gpu.kernel_time(time),
                 {count, waits, event});
}

} // namespace

void add_program_entries(Table &table) {
  table.clCreateProgramWithSource = create_program;
  table.clRetainProgram = retain;
  table.clReleaseProgram = release<Program>;
  table.clBuildProgram = build;
  table.clGetProgramInfo = program_info;
  table.clGetProgramBuildInfo = build_info;
  table.clCreateKernel = create_kernel;
  table.clRetainKernel = retain;
  table.clReleaseKernel = release<Kernel>;
  table.clSetKernelArg = always<CL_SUCCESS>;
  table.clGetKernelInfo = always<CL_INVALID_VALUE>;
  table.clGetKernelArgInfo = always<CL_KERNEL_ARG_INFO_NOT_AVAILABLE>;
  table.clGetKernelWorkGroupInfo = work_group_info;
  table.clEnqueueNDRangeKernel = launch;
}

} // namespace clcl::modelled
