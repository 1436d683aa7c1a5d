#include "exec/drivers/spirv.hpp"

#include <algorithm>
#include <cstring>

namespace clcl::exec {
namespace {

using metadata::ParameterKind;

// The numbers of the SPIR-V specification.
constexpr std::uint32_t spirv_magic = 0x07230203;
constexpr std::size_t spirv_header_words = 5;
enum class Opcode : std::uint16_t {
  EntryPoint = 15,
  TypeImage = 25,
  TypeSampler = 26,
  TypePointer = 32,
  Function = 54,
  FunctionParameter = 55,
  TypeUntypedPointer = 4417,
};

ParameterKind pointer_kind(std::uint32_t storage_class) {
  constexpr std::uint32_t uniform_constant = 0, workgroup = 4, function = 7;
  switch (storage_class) {
  case uniform_constant: return ParameterKind::ConstantBuffer;
  case workgroup: return ParameterKind::Local;
  case function: return ParameterKind::Value; // A structure that is passed by value.
  default: return ParameterKind::GlobalBuffer;
  }
}

ParameterKind image_kind(std::uint32_t access_qualifier) {
  if (access_qualifier == 0) return ParameterKind::ReadImage;
  return access_qualifier == 1 ? ParameterKind::WriteImage : ParameterKind::ReadWriteImage;
}

/// In the host's byte order.
std::vector<std::uint32_t> words_of(std::string_view bytes) {
  std::vector<std::uint32_t> words(bytes.size() / sizeof(std::uint32_t));
  bytes.copy(reinterpret_cast<char *>(words.data()), std::span(words).size_bytes());
  if (!words.empty() && words[0] != spirv_magic)
    for (std::uint32_t &word : words) word = __builtin_bswap32(word);
  return words;
}

} // namespace

Owned<cl_program> create_from_spirv(const DeviceInfo &device, cl_context context,
                                    std::string_view bytes,
                                    const SpecializationConstants &constants) {
  const cl_icd_dispatch &cl = driver(device.id);
  decltype(cl.clCreateProgramWithIL) function = nullptr;
  if (device.spirv)
    function =
        device.version >= 210
            ? cl.clCreateProgramWithIL
            : reinterpret_cast<decltype(function)>(cl.clGetExtensionFunctionAddressForPlatform(
                  device.platform, "clCreateProgramWithILKHR"));
  if (function == nullptr) throw Error(CL_INVALID_OPERATION, device.name + " takes no SPIR-V");
  Owned<cl_program> program =
      create("reading SPIR-V", function, context, bytes.data(), bytes.size());
  for (const auto &[id, value] : constants)
    check(specialize(device, program.get(), id, value), "setting a specialization constant");
  return program;
}

cl_int specialize(const DeviceInfo &device, cl_program program, cl_uint id,
                  std::string_view value) {
  if (device.version < 220) return CL_INVALID_OPERATION;
  return driver(program).clSetProgramSpecializationConstant(program, id, value.size(),
                                                            value.data());
}

Signatures signatures_in_spirv(std::string_view bytes) {
  const std::vector<std::uint32_t> words = words_of(bytes);
  std::map<std::uint32_t, ParameterKind> types; // Those that are missing are values.
  std::map<std::string, std::uint32_t> entry_points;
  std::map<std::uint32_t, std::vector<ParameterKind>> functions;
  std::uint32_t function = 0;
  for (std::size_t at = spirv_header_words, count = 0; at < words.size(); at += count) {
    count = words[at] >> 16;
    if (count == 0 || count > words.size() - at) break;
    const auto word = [&](std::size_t index) { return index < count ? words[at + index] : 0; };
    switch (Opcode(words[at] & 0xFFFF)) {
    case Opcode::EntryPoint:
      if (count > 3) {
        const auto *name = reinterpret_cast<const char *>(&words[at + 3]);
        entry_points[{name, strnlen(name, (count - 3) * sizeof words[0])}] = word(2);
      }
      break;
    case Opcode::TypeImage: types[word(1)] = image_kind(word(9)); break;
    case Opcode::TypeSampler: types[word(1)] = ParameterKind::Sampler; break;
    case Opcode::TypePointer:
    case Opcode::TypeUntypedPointer: types[word(1)] = pointer_kind(word(2)); break;
    case Opcode::Function: functions[function = word(2)]; break;
    case Opcode::FunctionParameter:
      functions[function].push_back(types.try_emplace(word(1), ParameterKind::Value).first->second);
      break;
    default: break;
    }
  }
  Signatures signatures;
  for (const auto &[name, id] : entry_points)
    if (functions.contains(id)) signatures[name] = functions[id];
  return signatures;
}

} // namespace clcl::exec
