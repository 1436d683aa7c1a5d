#include "icd/binary.hpp"

#include "exec/system/cache.hpp"
#include "metadata/json.hpp"

#include <nlohmann/json.hpp>

namespace clcl::icd {
namespace {

constexpr std::string_view binary_format = "clcl-binary 1";

} // namespace

std::string pack(const Binary &binary) {
  nlohmann::json contents{
      {"type", binary.type}, {"units", nlohmann::json::array()}, {"linked", binary.linked}};
  for (const exec::Unit &unit : binary.units)
    contents["units"].push_back(
        {{"source", unit.source}, {"options", unit.options}, {"headers", unit.headers}});
  if (binary.rewritten) {
    contents["text"] = binary.rewritten->text;
    contents["metadata"] = metadata::to_json(binary.rewritten->metadata);
  }
  std::string bytes;
  nlohmann::json::to_cbor(contents, bytes);
  return exec::seal(binary_format, bytes);
}

std::optional<Binary> unpack(std::string_view bytes) {
  const auto sealed = exec::unseal(binary_format, bytes);
  if (!sealed) return std::nullopt;
  try {
    const auto contents = nlohmann::json::from_cbor(*sealed);
    Binary binary{contents.at("type"), {}, contents.at("linked")};
    for (const auto &unit : contents.at("units")) {
      binary.units.push_back({unit.at("source"), unit.at("options")});
      unit.at("headers").get_to(binary.units.back().headers);
    }
    if (contents.contains("text"))
      binary.rewritten =
          exec::Rewritten::pair(contents.at("text"), contents.at("metadata").get<std::string>());
    if (!binary.units.empty()) return binary;
  } catch (const std::exception &) {
    // Sealed, yet not what `pack` writes.
  }
  return std::nullopt;
}

} // namespace clcl::icd
