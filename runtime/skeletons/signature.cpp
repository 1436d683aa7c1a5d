#include "skeletons/signature.hpp"

#include "api/state.hpp"

#include <fmt/core.h>

namespace clcl::skeletons {
namespace {

constexpr std::uint64_t most_light_instructions = 200;

/// Two kernels that no driver sees. The first has two parameters for each type, which show its size
/// and its scalar. The second calls the function.
std::string probe_kernels(const Function &function) {
  std::string structs;
  std::string types;
  auto show = [&, count = 0](const std::string &type) mutable {
    structs += fmt::format("struct clcl_size{} {{ char clcl_bytes[sizeof({})]; }};\n", count, type);
    types += fmt::format(", struct clcl_size{0} clcl_s{0}, global {1} *clcl_p{0}", count++, type);
  };
  std::string parameters;
  std::string locals;
  std::string arguments;
  for (std::size_t i = 0; i < function.parameters.size(); ++i) {
    const Parameter &parameter = function.parameters[i];
    show(parameter.type);
    parameters +=
        fmt::format(", {} clcl_a{}",
                    parameter.global ? parameter.declared : "global " + parameter.type + " *", i);
    if (parameter.pointer && !parameter.global)
      locals += fmt::format("{} clcl_w{} = 0; ", parameter.declared, i);
    arguments += fmt::format("{}{}{}", i == 0 ? "" : ", ",
                             parameter.global    ? "clcl_a"
                             : parameter.pointer ? "clcl_w"
                                                 : "*clcl_a",
                             i);
  }
  if (function.result != "void") show(function.result);
  return fmt::format("{}kernel void clcl_types(int clcl_unused{}) {{}}\n"
                     "kernel void clcl_call(int clcl_unused{}) {{ {}{}({}); }}\n",
                     structs, types, parameters, locals, function.name, arguments);
}

/// A kernel whose parameters show the offset, the size and the scalar of each member.
std::string member_kernel(std::size_t number, const std::string &type,
                          const std::vector<std::string> &members) {
  std::string structs;
  std::string parameters;
  for (const std::string &member : members) {
    const std::string id = fmt::format("{}_{}", number, member);
    structs +=
        fmt::format("typedef __typeof__(((global {1} *)0)->{2}) clcl_t{0};\n"
                    "struct clcl_o{0} {{ char clcl_b[__builtin_offsetof({1}, {2}) + 1]; }};\n"
                    "struct clcl_s{0} {{ char clcl_b[sizeof(clcl_t{0})]; }};\n",
                    id, type, member);
    parameters += fmt::format(
        ", struct clcl_o{0} clcl_x{0}, struct clcl_s{0} clcl_y{0}, clcl_t{0} *clcl_z{0}", id);
  }
  return fmt::format("{}kernel void clcl_members{}(int clcl_unused{}) {{}}\n", structs, number,
                     parameters);
}

} // namespace

Signature inspect(const Context &context, std::string_view prelude, std::string_view text,
                  const std::string &label) {
  const auto analyse = [&](const std::string &kernels) {
    const exec::Unit unit{std::string(prelude) + quote(text, label) + kernels};
    return detail::translated([&] {
      return exec::rewrite(*detail::Access::state(context).engine, {&unit, 1}).metadata;
    });
  };
  const std::optional<Function> function = find_function(text);
  metadata::Program program;
  std::vector<std::vector<std::string>> members; // Of each parameter, and then of the result.
  try {
    if (!function) throw Error(CL_BUILD_PROGRAM_FAILURE, label + ": the text defines no function");
    for (const Parameter &parameter : function->parameters)
      members.push_back(find_members(text, parameter.type));
    members.push_back(find_members(text, function->result));
    std::string kernels = probe_kernels(*function);
    for (std::size_t i = 0; i < members.size(); ++i)
      if (!members[i].empty())
        kernels += member_kernel(
            i, i + 1 < members.size() ? function->parameters[i].type : function->result,
            members[i]);
    try {
      program = analyse(kernels);
    } catch (const Error &) {
      // Macros can hide what the members are.
      members.clear();
      program = analyse(probe_kernels(*function));
    }
  } catch (const Error &) {
    // If the text is wrong by itself, that is all the user needs to hear.
    analyse({});
    throw;
  }

  const auto named = [&](std::string_view name) -> const metadata::Kernel & {
    return *std::ranges::find(program.kernels, name, &metadata::Kernel::name);
  };
  const std::vector<metadata::Parameter> &types = named("clcl_types").parameters;
  const metadata::Kernel &call = named("clcl_call");
  Signature signature{*function};
  for (std::size_t i = 1; i < types.size(); i += 2)
    signature.parameters.push_back({types[i].size, types[i + 1].scalar});
  for (std::size_t i = 0; i < members.size(); ++i)
    for (std::size_t m = 0; m < members[i].size(); ++m) {
      const auto *shown = &named(fmt::format("clcl_members{}", i)).parameters[1 + 3 * m];
      signature.parameters[i].members.push_back(
          {members[i][m], shown[0].size - 1, shown[1].size, shown[2].scalar});
    }
  if (function->result != "void") {
    signature.result = signature.parameters.back();
    signature.parameters.pop_back();
  }
  for (const metadata::Access &access : call.accesses)
    if (const Parameter &parameter = function->parameters[access.parameter - 1];
        access.kind != metadata::AccessKind::Read && parameter.global &&
        (call.parameters[access.parameter].qualifiers & 1) == 0)
      signature.parameters[access.parameter - 1].written = true;
  signature.light = call.loops.empty() && call.weight <= most_light_instructions;
  return signature;
}

bool matches(const Signature::Layout &layout, const detail::Type &type) {
  return layout.size == type.size && (type.scalar.empty() || type.scalar == layout.scalar ||
                                      (type.scalar == "ushort" && layout.scalar == "half"));
}

std::string compare_fields(const Signature::Layout &layout, const detail::Type &type) {
  if (layout.members.empty() || type.fields == nullptr) return {};
  std::string difference;
  std::size_t offset = 0;
  for (const detail::Type &field : type.fields()) {
    offset = plan::round_up(offset, field.alignment);
    for (const Signature::Member &member : layout.members)
      if (difference.empty() && offset - member.offset < member.size && !member.scalar.empty() &&
          !matches({field.size, member.scalar}, field))
        difference = fmt::format("its member '{}' has {} at byte {}, where the C++ struct has {}",
                                 member.name, member.scalar, offset, describe(field));
    offset += field.size;
  }
  // Otherwise attributes have moved the fields.
  return plan::round_up(offset, type.alignment) == type.size ? difference : std::string();
}

std::string describe(const detail::Type &type) {
  if (type.size == 0) return "void";
  if (type.scalar.empty()) return fmt::format("a struct of {} bytes", type.size);
  return type.lanes == 1 ? std::string(type.scalar) : fmt::format("{}{}", type.scalar, type.lanes);
}

} // namespace clcl::skeletons
