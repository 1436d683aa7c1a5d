#include "icd/binary.hpp"

#include "exec/system/cache.hpp"
#include "exec/system/text.hpp"
#include "metadata/json.hpp"

#include <stdexcept>
#include <utility>

namespace clcl::icd {
namespace {

/// The second adds SPIR-V, and is written only for that.
constexpr std::string_view source_format = "clcl-binary 1", spirv_format = "clcl-binary 2";

void put_number(std::string &bytes, std::uint64_t number) {
  bytes += std::to_string(number) + '\n';
}

void put_text(std::string &bytes, std::string_view text) {
  put_number(bytes, text.size());
  bytes.append(text) += '\n';
}

/// Reads what the two functions above wrote.
class FieldReader {
public:
  explicit FieldReader(std::string_view bytes) : rest_(bytes) {}

  bool done() const { return rest_.empty(); }
  std::uint64_t number() { return exec::parse_number(line(rest_.find('\n'))).value(); }
  std::string text() { return std::string(line(number())); }

private:
  std::string_view line(std::size_t length) {
    if (rest_.at(length) != '\n') throw std::invalid_argument("a field has another length");
    return std::exchange(rest_, rest_.substr(length + 1)).substr(0, length);
  }

  std::string_view rest_;
};

void put_spirv(std::string &bytes, const exec::Unit &unit) {
  put_number(bytes, unit.spirv ? 1 : 0);
  if (!unit.spirv) return;
  put_number(bytes, unit.spirv->size());
  for (const auto &[id, value] : *unit.spirv) put_number(bytes, id), put_text(bytes, value);
}

void read_spirv(FieldReader &fields, exec::Unit &unit) {
  if (fields.number() == 0) return;
  exec::SpecializationConstants &constants = unit.spirv.emplace();
  for (auto count = fields.number(); count > 0; --count) {
    const auto id = cl_uint(fields.number());
    constants[id] = fields.text();
  }
}

bool could_be_built(const Binary &binary) {
  if (binary.rewritten && binary.has_spirv()) return false;
  if (binary.units.empty() || (binary.units.size() > 1 && !binary.linked)) return false;
  return binary.type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE ||
         (!binary.rewritten && (binary.type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT ||
                                binary.type == CL_PROGRAM_BINARY_TYPE_LIBRARY));
}

} // namespace

std::string pack(const Binary &binary) {
  const bool spirv = binary.has_spirv();
  std::string bytes;
  put_number(bytes, binary.type);
  put_number(bytes, binary.linked ? 1 : 0);
  put_number(bytes, binary.units.size());
  for (const exec::Unit &unit : binary.units) {
    put_text(bytes, unit.source);
    put_text(bytes, unit.options);
    put_number(bytes, unit.headers.size());
    for (const auto &[name, contents] : unit.headers)
      put_text(bytes, name), put_text(bytes, contents);
    if (spirv) put_spirv(bytes, unit);
  }
  if (binary.rewritten) {
    put_text(bytes, binary.rewritten->text);
    put_text(bytes, metadata::to_json(binary.rewritten->metadata));
  }
  return exec::seal(spirv ? spirv_format : source_format, bytes);
}

std::optional<Binary> unpack(std::string_view bytes) {
  const bool spirv = bytes.starts_with(spirv_format);
  const auto sealed = exec::unseal(spirv ? spirv_format : source_format, bytes);
  if (!sealed) return std::nullopt;
  try {
    FieldReader fields(*sealed);
    const std::uint64_t type = fields.number();
    Binary binary{cl_program_binary_type(type), {}, fields.number() != 0};
    for (auto units = fields.number(); units > 0; --units) {
      binary.units.push_back({fields.text(), fields.text()});
      for (auto headers = fields.number(); headers > 0; --headers)
        binary.units.back().headers.push_back({fields.text(), fields.text()});
      if (spirv) read_spirv(fields, binary.units.back());
    }
    if (!fields.done()) {
      std::string text = fields.text();
      binary.rewritten = exec::Rewritten::pair(std::move(text), fields.text());
    }
    if (fields.done() && type == binary.type && could_be_built(binary)) return binary;
  } catch (const std::exception &) {
    // Sealed, yet not what `pack` writes.
  }
  return std::nullopt;
}

} // namespace clcl::icd
