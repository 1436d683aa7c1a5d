#include "metadata/json.hpp"

#include "metadata/fields.hpp"
#include "metadata/validate.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <limits>

namespace clcl::metadata {
namespace {

using namespace format;

using Json = nlohmann::ordered_json;
/// Ordered objects copy their members as they grow, which overflows the stack on deep nesting.
using Parsed = nlohmann::json;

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
