#include "icd/program.hpp"

#include "exec/programs/includes.hpp"
#include "exec/system/text.hpp"
#include "icd/building.hpp"

#include <cstring>

namespace clcl::icd {
namespace {

using std::size_t;
using Notify = void(CL_CALLBACK *)(cl_program, void *);

void check_build_call(const Context &context, cl_uint count, const cl_device_id *devices,
                      Notify notify, const void *data) {
  require((count == 0) == (devices == nullptr) && (notify != nullptr || data == nullptr),
          CL_INVALID_VALUE);
  for (cl_device_id device : std::span(devices, count)) context.device(device);
}

cl_program create_program_with_source(cl_context handle, cl_uint count, const char **strings,
                                      const size_t *lengths) {
  Context &context = Context::from(handle);
  require(count > 0 && strings != nullptr, CL_INVALID_VALUE);
  std::string source;
  for (cl_uint i = 0; i < count; ++i) {
    require(strings[i] != nullptr, CL_INVALID_VALUE);
    // Programs often count a closing null, or pass the size of a larger array.
    source.append(
        strings[i],
        strnlen(strings[i], lengths != nullptr && lengths[i] != 0 ? lengths[i] : PTRDIFF_MAX));
  }
  const auto program = std::make_shared<Program>(context);
  program->source = std::move(source);
  return program->hand_out();
}

cl_program create_program_with_il(cl_context handle, const void *il, size_t size) {
  Context &context = Context::from(handle);
  const exec::Device &device = context.member_with(&exec::DeviceInfo::spirv);
  require(il != nullptr && size > 0, CL_INVALID_VALUE);
  const std::string_view bytes(static_cast<const char *>(il), size);
  const auto program = std::make_shared<Program>(context);
  program->spirv.emplace(
      Program::Module{std::string(bytes), device.info(),
                      exec::create_from_spirv(device.info(), device.context(), bytes, {})});
  return program->hand_out();
}

void set_specialization_constant(cl_program handle, cl_uint id, size_t size, const void *value) {
  Program &program = Program::from(handle);
  program.context->member_with(&exec::DeviceInfo::spirv);
  if (!program.spirv) throw Rejection{CL_INVALID_PROGRAM};
  require(value != nullptr, CL_INVALID_VALUE);
  const std::string_view bytes(static_cast<const char *>(value), size);
  const exec::Lock lock(program.context->mutex());
  const cl_int status =
      exec::specialize(program.spirv->device, program.spirv->trial.get(), id, bytes);
  require(status == CL_SUCCESS, status);
  program.constants[id] = bytes;
}

/// The program's SPIR-V with its constants as they are now, if it was made from that.
std::optional<exec::Unit> spirv_unit(Program &program, const char *options) {
  if (!program.spirv) return std::nullopt;
  const exec::Lock lock(program.context->mutex());
  return exec::Unit{.source = program.spirv->bytes,
                    .options = options != nullptr ? options : "",
                    .spirv = program.constants};
}

cl_program create_program_with_binary(cl_context handle, cl_uint count, const cl_device_id *devices,
                                      const size_t *lengths, const unsigned char **binaries,
                                      cl_int *statuses) {
  Context &context = Context::from(handle);
  require(count > 0 && devices != nullptr && lengths != nullptr && binaries != nullptr,
          CL_INVALID_VALUE);
  check_build_call(context, count, devices, nullptr, nullptr);
  std::optional<Binary> binary;
  cl_int failure = CL_SUCCESS;
  for (cl_uint i = 0; i < count; ++i) {
    const bool given = lengths[i] != 0 && binaries[i] != nullptr;
    if (given) binary = unpack({reinterpret_cast<const char *>(binaries[i]), lengths[i]});
    if (binary && binary->has_spirv() && !context.device(devices[i]).spirv()) binary.reset();
    const cl_int status = !given ? CL_INVALID_VALUE : binary ? CL_SUCCESS : CL_INVALID_BINARY;
    if (statuses != nullptr) statuses[i] = status;
    if (status != CL_SUCCESS) failure = status;
  }
  require(failure == CL_SUCCESS, failure);
  const auto program = std::make_shared<Program>(context);
  program->advance(nullptr, [&](Program::State &state) {
    state.binary = *std::move(binary);
    state.status = CL_BUILD_NONE;
  });
  return program->hand_out();
}

/// Ends a build or a compilation, whose failures all have one of two codes.
void conclude(cl_program handle, cl_int status, cl_int bad_options, cl_int failure, Notify notify,
              void *data) {
  if (notify != nullptr) notify(handle, data);
  const bool options = status == CL_INVALID_BUILD_OPTIONS ||
                       status == CL_INVALID_COMPILER_OPTIONS || status == CL_INVALID_LINKER_OPTIONS;
  require(status == CL_SUCCESS, options ? bad_options : failure);
}

void build_program(cl_program handle, cl_uint count, const cl_device_id *devices,
                   const char *options, Notify notify, void *data) {
  Program &program = Program::from(handle);
  check_build_call(*program.context, count, devices, notify, data);
  const std::optional<exec::Unit> spirv = spirv_unit(program, options);
  require(program.source || spirv || !program.state()->binary.units.empty(), CL_INVALID_BINARY);
  const cl_int status = program.advance(options, [&](Program::State &state) {
    if (spirv) state.binary = {.units = {*spirv}};
    if (!program.source) {
      make_executable(*program.context, state);
      // A program that has a binary will not ask for one again.
      return state.executable->store_binary();
    }
    const exec::Unit unit{*program.source, state.options};
    state.binary = {.units = {exec::embed_headers(*program.context->engine, unit)}};
    state.binary.linked = !state.binary.units[0].headers.empty();
    make_executable(*program.context, state, unit);
  });
  conclude(handle, status, CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE, notify, data);
}

void compile_program(cl_program handle, cl_uint count, const cl_device_id *devices,
                     const char *options, cl_uint header_count, const cl_program *headers,
                     const char **names, Notify notify, void *data) {
  Program &program = Program::from(handle);
  check_build_call(*program.context, count, devices, notify, data);
  require((header_count == 0) == (headers == nullptr) && (header_count == 0) == (names == nullptr),
          CL_INVALID_VALUE);
  require(program.source || program.spirv, CL_INVALID_OPERATION);
  exec::Unit unit =
      spirv_unit(program, options)
          .value_or(exec::Unit{program.source.value_or(""), options != nullptr ? options : ""});
  for (cl_uint i = 0; i < header_count && !unit.spirv; ++i) {
    require(names[i] != nullptr && Program::from(headers[i]).source, CL_INVALID_VALUE);
    unit.headers.emplace_back(names[i], *Program::from(headers[i]).source);
  }
  const cl_int status = program.advance(options, [&](Program::State &state) {
    state.binary = {};
    const exec::Unit fixed =
        unit.spirv ? unit : exec::embed_headers(*program.context->engine, unit);
    state.log = exec::check_unit(*program.context->engine, unit, fixed);
    state.binary = {
        .type = CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, .units = {fixed}, .linked = true};
  });
  conclude(handle, status, CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE, notify, data);
}

/// Returns whether they ask for a library. The driver judges those that are not the
/// specification's.
bool check_link_options(const Context &context, const std::string &options) {
  const std::vector<std::string> words = exec::split(options, ' ');
  const bool library = std::ranges::find(words, "-create-library") != words.end();
  const bool usual = std::ranges::all_of(words, [&](const std::string &word) {
    return word.starts_with("-cl-") || word == "-g" || word == "-create-library" ||
           (library && word == "-enable-link-options");
  });
  const cl_int status =
      usual ? CL_SUCCESS : exec::judge_link_options(context.engine->primary(), options);
  require(status == CL_SUCCESS, status);
  return library;
}

/// A link that fails still returns a program, for the sake of its log.
void link_into(cl_program *result, cl_context handle, cl_uint count, const cl_device_id *devices,
               const char *options, cl_uint input_count, const cl_program *inputs, Notify notify,
               void *data) {
  Context &context = Context::from(handle);
  check_build_call(context, count, devices, notify, data);
  require(input_count > 0 && inputs != nullptr, CL_INVALID_VALUE);
  Binary binary{.linked = true};
  for (cl_program input : std::span(inputs, input_count)) {
    const auto state = Program::from(input).state();
    require(state->binary.type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT ||
                state->binary.type == CL_PROGRAM_BINARY_TYPE_LIBRARY,
            CL_INVALID_OPERATION);
    std::ranges::copy(state->binary.units, std::back_inserter(binary.units));
  }
  const bool library = check_link_options(context, options != nullptr ? options : "");
  const auto program = std::make_shared<Program>(context);
  const cl_int status = program->advance(options, [&](Program::State &state) {
    state.binary = std::move(binary);
    if (!library) return make_executable(context, state);
    state.binary.type = CL_PROGRAM_BINARY_TYPE_LIBRARY;
  });
  *result = program->hand_out();
  conclude(*result, status, CL_INVALID_LINKER_OPTIONS, CL_LINK_PROGRAM_FAILURE, notify, data);
}

cl_program link_program(cl_context context, cl_uint count, const cl_device_id *devices,
                        const char *options, cl_uint input_count, const cl_program *inputs,
                        Notify notify, void *data, cl_int *status) {
  cl_program result = nullptr;
  const cl_int code = entry<link_into>(&result, context, count, devices, options, input_count,
                                       inputs, notify, data);
  if (code != CL_SUCCESS) refused(reinterpret_cast<const void *>(&link_program), code);
  if (status != nullptr) *status = code;
  return result;
}

std::string packed(const Binary &binary) {
  return binary.type == CL_PROGRAM_BINARY_TYPE_NONE ? "" : pack(binary);
}

/// The program passes one pointer a device, which may be null.
void copy_binaries(const Answer &answer, const Program &program, const Program::State &state) {
  const size_t count = program.context->devices.size();
  require(answer.value == nullptr || answer.capacity >= count * sizeof(char *), CL_INVALID_VALUE);
  if (answer.size != nullptr) *answer.size = count * sizeof(char *);
  if (answer.value == nullptr) return;
  if (state.executable) state.executable->store_binary();
  const std::string bytes = packed(state.binary);
  for (char *target : std::span(static_cast<char **>(answer.value), count))
    if (target != nullptr) bytes.copy(target, bytes.size());
}

void get_program_info(const Answer &answer, cl_program handle, cl_program_info name) {
  Program &program = Program::from(handle);
  const auto state = program.state();
  const std::vector<cl_device_id> &devices = program.context->devices;
  const auto kernel_names = [&] {
    require(state->executable != nullptr, CL_INVALID_PROGRAM_EXECUTABLE);
    return state->executable->kernel_names();
  };
  switch (name) {
  case CL_PROGRAM_REFERENCE_COUNT: return answer.as<cl_uint>(program.references());
  case CL_PROGRAM_CONTEXT: return answer.as<cl_context>(program.context->handle());
  case CL_PROGRAM_NUM_DEVICES: return answer.as<cl_uint>(devices.size());
  case CL_PROGRAM_DEVICES: return answer.list(devices);
  case CL_PROGRAM_SOURCE: return answer.text(program.source.value_or(""));
  case CL_PROGRAM_IL:
    return program.spirv ? answer.bytes(program.spirv->bytes.data(), program.spirv->bytes.size())
                         : answer.bytes(nullptr, 0);
  case CL_PROGRAM_BINARY_SIZES:
    return answer.list(std::vector(devices.size(), packed(state->binary).size()));
  case CL_PROGRAM_BINARIES: return copy_binaries(answer, program, *state);
  case CL_PROGRAM_NUM_KERNELS: return answer.as<size_t>(kernel_names().size());
  case CL_PROGRAM_KERNEL_NAMES: return answer.text(exec::join(kernel_names(), ";"));
  case CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT:
  case CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT: return answer.as<cl_bool>(CL_FALSE);
  default: throw Rejection{CL_INVALID_VALUE};
  }
}

void get_program_build_info(const Answer &answer, cl_program handle, cl_device_id device,
                            cl_program_build_info name) {
  Program &program = Program::from(handle);
  program.context->device(device);
  const auto state = program.state();
  switch (name) {
  case CL_PROGRAM_BUILD_STATUS: return answer.as<cl_build_status>(state->status);
  case CL_PROGRAM_BUILD_OPTIONS: return answer.text(state->options);
  case CL_PROGRAM_BUILD_LOG: return answer.text(state->log);
  case CL_PROGRAM_BINARY_TYPE: return answer.as<cl_program_binary_type>(state->binary.type);
  case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE: return answer.as<size_t>(0);
  default: throw Rejection{CL_INVALID_VALUE};
  }
}

} // namespace

std::shared_ptr<const Program::State> Program::state() {
  const exec::Lock lock(context->mutex());
  return state_;
}

cl_int Program::advance(const char *options, const std::function<void(State &)> &step) {
  exec::Lock lock(context->mutex());
  require(kernels == 0 && state_->status != CL_BUILD_IN_PROGRESS, CL_INVALID_OPERATION);
  State next{CL_BUILD_SUCCESS, options != nullptr ? options : "", {}, state_->binary};
  auto earlier =
      std::exchange(state_, std::make_shared<State>(State{CL_BUILD_IN_PROGRESS, next.options}));
  lock.unlock();
  earlier.reset();
  cl_int status = CL_SUCCESS;
  try {
    step(next);
  } catch (const std::exception &) {
    const exec::Error error = exec::current_error();
    status = error.code();
    next.status = CL_BUILD_ERROR;
    next.log = error.what();
  }
  lock.lock();
  state_ = std::make_shared<State>(std::move(next));
  return status;
}

void install_program(cl_icd_dispatch &table) {
  table.clCreateProgramWithSource = entry<create_program_with_source>;
  table.clCreateProgramWithBinary = entry<create_program_with_binary>;
  table.clCreateProgramWithIL = entry<create_program_with_il>;
  table.clSetProgramSpecializationConstant = entry<set_specialization_constant>;
  table.clRetainProgram = entry<Program::retain>;
  table.clReleaseProgram = entry<Program::release>;
  table.clBuildProgram = entry<build_program>;
  table.clCompileProgram = entry<compile_program>;
  table.clLinkProgram = link_program;
  table.clGetProgramInfo = info_entry<get_program_info>;
  table.clGetProgramBuildInfo = info_entry<get_program_build_info>;
}

} // namespace clcl::icd
