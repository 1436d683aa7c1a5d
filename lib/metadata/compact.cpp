#include "metadata/compact.hpp"

#include "metadata/fields.hpp"

#include <utility>

namespace clcl::metadata {
namespace {

// A number takes seven bits of each byte, the low ones first. A list or a string follows its
// length.

struct CompactWriter {
  std::string bytes;
  int version = 0;

  void put(std::uint64_t number) {
    for (; number >= 128; number >>= 7) bytes += char(number | 128);
    bytes += char(number);
  }
  template <class T> void operator()(const char *key, T &value, format::Spellings = {}) {
    if constexpr (std::is_scalar_v<T>) {
      put(std::uint64_t(value));
    } else if constexpr (std::is_same_v<T, std::string>) {
      put(value.size());
      bytes += value;
    } else if constexpr (format::Optional<T>) {
      put(value ? 1 : 0);
      if (value) (*this)(key, *value);
    } else if constexpr (format::Sequence<T>) {
      put(value.size());
      for (auto &element : value) (*this)(key, element);
    } else {
      format::fields(*this, value);
    }
  }
};

struct CompactReader {
  std::string_view rest;
  int version = 0;

  std::size_t available(std::uint64_t count) const {
    if (count > rest.size()) throw FormatError("the metadata ends too early");
    return count;
  }
  std::string_view take(std::uint64_t count) {
    return std::exchange(rest, rest.substr(available(count))).substr(0, count);
  }
  std::uint64_t number() {
    std::uint64_t value = 0, byte = 128;
    for (unsigned shift = 0; byte >= 128 && shift < 64; shift += 7) {
      byte = std::uint8_t(take(1)[0]);
      value |= (byte & 127) << shift;
    }
    return value;
  }
  template <class T> void operator()(const char *key, T &value, format::Spellings = {}) {
    if constexpr (std::is_scalar_v<T>) {
      value = T(number());
    } else if constexpr (std::is_same_v<T, std::string>) {
      value = take(number());
    } else if constexpr (format::Optional<T>) {
      if (number() != 0) (*this)(key, value.emplace());
    } else if constexpr (format::Sequence<T>) {
      [[maybe_unused]] const std::size_t count = available(number());
      if constexpr (requires { value.resize(0); }) value.resize(count);
      for (auto &element : value) (*this)(key, element);
    } else {
      format::fields(*this, value);
    }
  }
};

} // namespace

std::string to_compact(Program program) {
  CompactWriter writer;
  format::fields(writer, program);
  return std::move(writer.bytes);
}

Program from_compact(std::string_view bytes) {
  Program program;
  CompactReader reader{bytes};
  format::fields(reader, program);
  return program;
}

} // namespace clcl::metadata
