// The fields of the metadata in each version of its formats. They are listed once, for writing and
// for reading: `io(key, value)` does either.
#pragma once

#include "metadata/fusion.hpp"
#include "metadata/json.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace clcl::metadata::format {

using Spellings = std::span<const std::string_view>;

/// The newest version of each format, which is the one that is written.
inline constexpr int program_version = 4, fusion_version = 1, counts_version = 1;

inline constexpr std::string_view parameter_kinds[] = {
    "value",      "global",      "constant",         "local",
    "read_image", "write_image", "read_write_image", "sampler"};
inline constexpr std::string_view access_kinds[] = {"read", "write", "atomic"};
inline constexpr std::string_view atomic_ops[] = {"add",  "and",  "or",   "xor",  "smin",
                                                  "smax", "umin", "umax", "fadd", "other"};
inline constexpr std::string_view address_uses[] = {"none", "follows", "stores", "unknown"};
inline constexpr std::string_view hazards[] = {"none", "communication", "program_variable",
                                               "other"};
inline constexpr std::string_view hazards_of_version_three[] = {"none", "atomic_result",
                                                                "program_variable", "other"};

/// Versions 1 and 2 give the hazard by how the reason begins.
inline Hazard hazard_before_version_three(const std::optional<std::string> &reason) {
  if (!reason) return Hazard::None;
  if (reason->starts_with("the result of an atomic")) return Hazard::Communication;
  return reason->starts_with("program-scope variable") ? Hazard::ProgramVariable : Hazard::Other;
}

/// The most that version 1, which does not record it, leaves possible. It gives one reason of
/// several, and a pointer made from data shows only as an access without an offset.
inline AddressUse address_use_in_version_one(const Kernel &kernel) {
  if (kernel.reason && kernel.hazard != Hazard::Communication) return AddressUse::Unknown;
  const bool located = std::ranges::all_of(
      kernel.accesses, [](const Access &one) { return one.offset.has_value(); });
  return located && !kernel.accesses.empty() ? AddressUse::None : AddressUse::Follows;
}

/// Those versions have no accesses to images, and give a write to one as a hazard.
inline void add_images_before_version_four(Kernel &kernel) {
  for (std::uint32_t i = 0; i < kernel.parameters.size(); ++i) {
    const ParameterKind kind = kernel.parameters[i].kind;
    if (!is_image(kind)) continue;
    kernel.accesses.push_back({i, AccessKind::Read});
    if (kernel.reason && allows(kind, AccessKind::Write))
      kernel.accesses.push_back({i, AccessKind::Write});
  }
}

template <class Io> void fields(Io &io, Parameter &parameter) {
  io("name", parameter.name);
  io("type", parameter.type);
  io("kind", parameter.kind, parameter_kinds);
  io("size", parameter.size);
  io("qualifiers", parameter.qualifiers);
  io("scalar", parameter.scalar);
}

template <class Io> void fields(Io &io, Expr &node) {
  io("op", node.op);
  io("bits", node.bits);
  if (node.op <= Op::Load) io("value", node.value);
  if (node.op == Op::Argument) io("offset", node.offset);
  constexpr const char *operand_keys[] = {"a", "b", "c"};
  for (unsigned i = 0; i < arity(node.op); ++i) io(operand_keys[i], node.operands[i]);
}

template <class Io> void fields(Io &io, Access &access) {
  io("parameter", access.parameter);
  io("kind", access.kind, access_kinds);
  io("offset", access.offset);
  io("size", access.size);
  io("width", access.width);
  if (access.kind == AccessKind::Atomic) io("atomic", access.atomic, atomic_ops);
  io("guards", access.guards);
  io("certain", access.certain);
  if (io.version >= 4) io("slot", access.slot);
  io("file", access.file);
  io("line", access.line);
}

template <class Io> void fields(Io &io, Loop &loop) {
  io("parent", loop.parent);
  io("weight", loop.weight);
  io("conditions", loop.conditions);
  io("exact", loop.exact);
}

template <class Io> void fields(Io &io, Counts &counts) {
  for (const auto &[key, count] : count_keys) io(key, counts.*count);
}

template <class Io> void fields(Io &io, Places &places) {
  io("prefix", places.prefix);
  io("name", places.name);
  io("body", places.body);
  io("body_end", places.body_end);
  io("parameters", places.parameters);
}

template <class Io> void fields(Io &io, HiddenOperand &operand) {
  io("first", operand.first);
  io("last", operand.last);
  io("before", operand.before);
  io("after", operand.after);
}

template <class Io> void fields(Io &io, Kernel &kernel) {
  io("name", kernel.name);
  bool splittable = !kernel.reason;
  io("splittable", splittable);
  if (io.version >= 3)
    io("hazard", kernel.hazard, io.version == 3 ? hazards_of_version_three : hazards);
  io("reason", kernel.reason);
  if (io.version < 3) kernel.hazard = hazard_before_version_three(kernel.reason);
  if (splittable == kernel.reason.has_value())
    throw FormatError("\"splittable\" contradicts \"reason\"");
  if (io.version >= 4) io("prints", kernel.prints);
  if (io.version >= 4) io("relies_on_vendor", kernel.relies_on_vendor);
  io("rewritten", kernel.rewritten);
  io("required_local_size", kernel.required_local_size);
  io("uses_groups", kernel.uses_groups);
  if (io.version >= 2) io("addresses", kernel.addresses, address_uses);
  if (io.version >= 4) io("places", kernel.places);
  io("weight", kernel.weight);
  io("counts", kernel.counts);
  io("parameters", kernel.parameters);
  io("expressions", kernel.expressions);
  io("loops", kernel.loops);
  if (io.version >= 4) io("steady", kernel.steady);
  io("accesses", kernel.accesses);
  if (io.version == 1) kernel.addresses = address_use_in_version_one(kernel);
  if (io.version < 4) add_images_before_version_four(kernel);
}

template <class Io> void fields(Io &io, DeviceMacro &macro) {
  io("name", macro.name);
  io("value", macro.value);
}

/// The keys with which every file starts.
template <class Io, class File> void head_fields(Io &io, File &file, int newest) {
  io.version = newest;
  io("version", io.version);
  if (io.version < 1 || io.version > newest)
    throw FormatError(
        fmt::format("it has version {}, but this clcl reads up to version {}", io.version, newest));
  io("source_digest", file.source_digest);
  io("build_options", file.build_options);
  io("device_macros", file.device_macros);
}

template <class Io> void fields(Io &io, Program &program) {
  head_fields(io, program, program_version);
  io("kernels", program.kernels);
  if (io.version >= 4) io("hidden_operands", program.hidden_operands);
}

template <class Io> void fields(Io &io, FusedPart &part) {
  io("kernel", part.kernel);
  io("input_digest", part.input_digest);
  io("build_options", part.build_options);
  io("required_local_size", part.required_local_size);
  io("synchronises", part.synchronises);
  io("returns_before_barrier", part.returns_before_barrier);
  io("prints", part.prints);
  io("parameters", part.parameters);
}

template <class Io> void fields(Io &io, Fusion &fusion) {
  head_fields(io, fusion, fusion_version);
  io("kernel", fusion.kernel);
  io("local_bytes", fusion.local_bytes);
  io("parameter_bytes", fusion.parameter_bytes);
  io("parts", fusion.parts);
}

template <class T>
concept Sequence = requires(T list) { list.begin(); } && !std::is_same_v<T, std::string>;
template <class T>
concept Optional = requires(T value) { value.has_value(); };

} // namespace clcl::metadata::format
