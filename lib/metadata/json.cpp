#include "metadata/json.hpp"

#include "metadata/fusion.hpp"
#include "metadata/validate.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>

namespace clcl::metadata {
namespace {

using Json = nlohmann::ordered_json;
/// Ordered objects copy their members as they grow, which overflows the stack on deep nesting.
using Parsed = nlohmann::json;
using Spellings = std::span<const std::string_view>;

/// The newest version of each format, which is the one that is written.
constexpr int program_version = 4, fusion_version = 1, counts_version = 1;

constexpr std::string_view parameter_kinds[] = {
    "value",      "global",      "constant",         "local",
    "read_image", "write_image", "read_write_image", "sampler"};
constexpr std::string_view access_kinds[] = {"read", "write", "atomic"};
constexpr std::string_view atomic_ops[] = {"add",  "and",  "or",   "xor",  "smin",
                                           "smax", "umin", "umax", "fadd", "other"};
constexpr std::string_view address_uses[] = {"none", "follows", "stores", "unknown"};
constexpr std::string_view hazards[] = {"none", "communication", "program_variable", "other"};
constexpr std::string_view hazards_of_version_three[] = {"none", "atomic_result",
                                                         "program_variable", "other"};

/// Versions 1 and 2 give the hazard by how the reason begins.
Hazard hazard_before_version_three(const std::optional<std::string> &reason) {
  if (!reason) return Hazard::None;
  if (reason->starts_with("the result of an atomic")) return Hazard::Communication;
  return reason->starts_with("program-scope variable") ? Hazard::ProgramVariable : Hazard::Other;
}

/// The most that version 1, which does not record it, leaves possible. It gives one reason of
/// several, and a pointer made from data shows only as an access without an offset.
AddressUse address_use_in_version_one(const Kernel &kernel) {
  if (kernel.reason && kernel.hazard != Hazard::Communication) return AddressUse::Unknown;
  const bool located = std::ranges::all_of(
      kernel.accesses, [](const Access &one) { return one.offset.has_value(); });
  return located && !kernel.accesses.empty() ? AddressUse::None : AddressUse::Follows;
}

/// Those versions have no accesses to images, and give a write to one as a hazard.
void add_images_before_version_four(Kernel &kernel) {
  for (std::uint32_t i = 0; i < kernel.parameters.size(); ++i) {
    const ParameterKind kind = kernel.parameters[i].kind;
    if (!is_image(kind)) continue;
    kernel.accesses.push_back({i, AccessKind::Read});
    if (kernel.reason && allows(kind, AccessKind::Write))
      kernel.accesses.push_back({i, AccessKind::Write});
  }
}

/// Each struct's keys are listed once, for both directions. `Io` is a `Writer` or a `Reader`.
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

struct Writer {
  Json object = Json::object();
  int version = program_version;

  template <class T> static Json encode(T &value) {
    if constexpr (std::is_same_v<T, Op>) {
      return name_of(value);
    } else if constexpr (std::is_integral_v<T> || std::is_same_v<T, std::string>) {
      return value;
    } else if constexpr (Optional<T>) {
      return value ? encode(*value) : Json();
    } else if constexpr (Sequence<T>) {
      Json list = Json::array();
      for (auto &element : value) list.push_back(encode(element));
      return list;
    } else {
      Writer writer;
      fields(writer, value);
      return std::move(writer.object);
    }
  }
  template <class T> void operator()(const char *key, T &value) { object[key] = encode(value); }
  template <class T> void operator()(const char *key, T &value, Spellings names) {
    object[key] = names[static_cast<std::size_t>(value)];
  }
};

void expect(bool holds, const char *key, const char *what) {
  if (!holds) throw FormatError(fmt::format("\"{}\" is not {}", key, what));
}

struct Reader {
  const Parsed &object;
  int version = 0; ///< Of the file, once its head has been read.

  template <class T> void decode(const Parsed &json, const char *key, T &value) const {
    if constexpr (std::is_same_v<T, Op>) {
      const auto op = json.is_string() ? op_named(json.get<std::string>()) : std::nullopt;
      expect(op.has_value(), key, "a known operation");
      value = *op;
    } else if constexpr (std::is_same_v<T, bool>) {
      expect(json.is_boolean(), key, "true or false");
      value = json.get<bool>();
    } else if constexpr (std::is_integral_v<T>) {
      constexpr std::uint64_t largest = std::numeric_limits<T>::max();
      expect(json.is_number_unsigned() && json.get<std::uint64_t>() <= largest, key,
             "a whole number in its range");
      value = json.get<T>();
    } else if constexpr (std::is_same_v<T, std::string>) {
      expect(json.is_string(), key, "a string");
      value = json.get<std::string>();
    } else if constexpr (Optional<T>) {
      if (!json.is_null()) decode(json, key, value.emplace());
    } else if constexpr (Sequence<T>) {
      expect(json.is_array(), key, "a list");
      if constexpr (requires { value.resize(0); }) value.resize(json.size());
      expect(value.size() == json.size(), key, "of the right length");
      for (std::size_t i = 0; i < value.size(); ++i) decode(json[i], key, value[i]);
    } else {
      expect(json.is_object(), key, "made of objects");
      Reader reader{json, version};
      fields(reader, value);
    }
  }
  template <class T> void operator()(const char *key, T &value) const {
    const auto found = object.find(key);
    if (found == object.end()) throw FormatError(fmt::format("\"{}\" is missing", key));
    decode(*found, key, value);
  }
  template <class T> void operator()(const char *key, T &value, Spellings names) const {
    std::string name;
    (*this)(key, name);
    const auto found = std::ranges::find(names, name);
    expect(found != names.end(), key, "one of the known words");
    value = static_cast<T>(found - names.begin());
  }
};

/// Gives each key of a kernel, and each element of its tables, one line.
void print(const Json &json, unsigned depth, std::string &text) {
  if (!json.is_structured() || json.empty() || depth == 4 ||
      (json.is_array() && !json[0].is_object())) {
    text += json.dump(-1, ' ', false, Json::error_handler_t::replace);
    return;
  }
  text += json.is_object() ? '{' : '[';
  for (auto item = json.begin(); item != json.end(); ++item) {
    text += item == json.begin() ? "\n" : ",\n";
    text.append(2 * (depth + 1), ' ');
    if (json.is_object()) text += fmt::format("\"{}\": ", item.key());
    print(*item, depth + 1, text);
  }
  text += '\n';
  text.append(2 * depth, ' ');
  text += json.is_object() ? '}' : ']';
}

template <class File> std::string write_file(File file) {
  std::string text;
  print(Writer::encode(file), 0, text);
  return text + '\n';
}

template <class File> File read_file(std::string_view text) {
  File file;
  try {
    const Parsed json = Parsed::parse(text);
    Reader{json}.decode(json, "the text", file);
  } catch (const Json::exception &error) {
    throw FormatError(fmt::format("the metadata is not JSON: {}", error.what()));
  } catch (const FormatError &error) {
    throw FormatError(fmt::format("the metadata cannot be used: {}", error.what()));
  }
  return file;
}

} // namespace

std::string to_json(const Program &program) { return write_file(program); }

std::string to_json(const Fusion &fusion) { return write_file(fusion); }

Fusion fusion_from_json(std::string_view text) { return read_file<Fusion>(text); }

std::string counts_to_json(const Program &program) {
  Json kernels = Json::array();
  for (const Kernel &kernel : program.kernels) {
    Counts counts = kernel.counts;
    kernels.push_back({{"name", kernel.name}, {"counts", Writer::encode(counts)}});
  }
  std::string text;
  print({{"version", counts_version}, {"kernels", kernels}}, 0, text);
  return text + '\n';
}

Program from_json(std::string_view text) {
  auto program = read_file<Program>(text);
  for (const Kernel &kernel : program.kernels)
    if (const auto defect = find_defect(kernel))
      throw FormatError(
          fmt::format("the metadata of kernel '{}' is damaged: {}", kernel.name, *defect));
  return program;
}

} // namespace clcl::metadata
