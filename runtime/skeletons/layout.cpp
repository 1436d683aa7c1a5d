#include "skeletons/layout.hpp"

#include "plan/regions.hpp"
#include "skeletons/tokens.hpp"

#include <algorithm>
#include <fmt/core.h>
#include <list>
#include <map>

namespace clcl::skeletons {
namespace {

/// Further members of one type are not looked into.
constexpr std::size_t most_members = 512;

/// The structs and typedefs of a text.
class Declarations {
public:
  explicit Declarations(Tokens tokens) { read_list(tokens); }

  std::vector<Member> members_of(std::string_view type) const {
    const bool tagged = type.starts_with("struct ");
    const auto &names = tagged ? tags_ : typedefs_;
    std::vector<Member> members;
    if (const auto found = names.find(type.substr(tagged ? 7 : 0));
        found != names.end() && found->second.fields != nullptr && found->second.dimensions == 0)
      list_members(*found->second.fields, "", members);
    return members;
  }

private:
  /// A name, with as much of its type as leads to further members.
  struct Declared {
    Token name;
    std::vector<Declared> *fields = nullptr;
    std::size_t dimensions = 0;
  };
  using Fields = std::vector<Declared>;

  static void list_members(const Fields &fields, const std::string &prefix,
                           std::vector<Member> &members) {
    for (const Declared &field : fields) {
      const std::string path = prefix + std::string(field.name);
      std::string element = path;
      for (std::size_t i = 0; i < field.dimensions; ++i) element += "[0]";
      const bool nested = field.fields != nullptr && members.size() < most_members;
      members.push_back({path, element, nested});
      if (nested) list_members(*field.fields, element + '.', members);
    }
  }

  /// Those of a file, or of a struct's body.
  Fields read_list(Tokens tokens) {
    Fields fields;
    for (std::size_t first = 0, at = 0; at < tokens.size(); at = after(tokens, at)) {
      const bool function = tokens[at] == "{" && at != 0 && tokens[at - 1] == ")";
      if (tokens[at] == ";") read_declaration(tokens.subspan(first, at + 1 - first), fields);
      if (tokens[at] == ";" || function) first = after(tokens, at);
    }
    return fields;
  }

  /// From the keyword at `at` on. Leaves `at` on the tag or the body, whichever comes last.
  Fields *read_struct(Tokens tokens, std::size_t &at) {
    Declared untagged;
    Declared &type = is_word(tokens[at + 1]) ? tags_[tokens[++at]] : untagged;
    if (type.fields == nullptr) type.fields = &bodies_.emplace_back();
    if (tokens[at + 1] != "{") return type.fields;
    ++at;
    *type.fields = read_list(tokens.subspan(at + 1, after(tokens, at) - at - 2));
    return type.fields;
  }

  /// `tokens` end with the semicolon.
  void read_declaration(Tokens tokens, Fields &fields) {
    Declared base;
    Fields declared;
    bool is_typedef = false;
    bool pointer = false;
    bool untagged = false;
    for (std::size_t at = 0; at + 1 < tokens.size(); at = after(tokens, at)) {
      const Token token = tokens[at];
      if (token == "typedef") {
        is_typedef = true;
      } else if (among(token, {"struct", "union"})) {
        untagged = !is_word(tokens[at + 1]);
        base.fields = read_struct(tokens, at);
        // Only the compiler knows whether a union's members have one scalar.
        if (token == "union") base = {};
      } else if (among(token, {"*", ","})) {
        pointer = token == "*";
      } else if (token == "[" && !declared.empty()) {
        ++declared.back().dimensions;
      } else if (is_word(token) && among(tokens[at + 1], {",", ";", "["})) {
        declared.push_back(pointer ? Declared{} : base);
        declared.back().name = token;
      } else if (const auto found = typedefs_.find(token); found != typedefs_.end()) {
        base = found->second;
      }
    }
    if (declared.empty() && untagged && base.fields != nullptr) declared = *base.fields;
    for (const Declared &one : declared)
      if (is_typedef)
        typedefs_[one.name] = one;
      else
        fields.push_back(one);
  }

  std::list<Fields> bodies_;
  std::map<Token, Declared> tags_;
  std::map<Token, Declared> typedefs_;
};

bool same_scalar(std::string_view device, std::string_view host) {
  if (host == "enum") return !among(device, {"half", "float", "double"});
  return host == device || (host == "ushort" && device == "half");
}

/// By byte: the innermost member that holds it, or null for padding.
std::vector<const Member *> members_by_byte(const Layout &layout) {
  std::vector<const Member *> bytes(layout.size);
  // Backwards, so that an array's first element is known before it is repeated.
  for (std::size_t m = layout.members.size(); m-- > 0;) {
    const Member &member = layout.members[m];
    for (std::size_t i = 0; i < member.size && member.offset + i < bytes.size(); ++i)
      bytes[member.offset + i] =
          member.nested ? bytes[member.offset + i % member.element_size] : &member;
  }
  return bytes;
}

/// The same for C++, where padding has no size. A struct counts as one field of no known scalar
/// unless its fields are known, and add up to its size: otherwise attributes have moved them.
void mark_fields(const detail::Type &type, std::span<detail::Type> bytes) {
  const std::vector<detail::Type> fields =
      type.fields != nullptr ? type.fields() : std::vector<detail::Type>();
  std::size_t end = 0;
  for (const detail::Type &field : fields) end = plan::round_up(end, field.alignment) + field.size;
  if (plan::round_up(end, type.alignment) != type.size) {
    std::ranges::fill(bytes, type);
    return;
  }
  std::size_t offset = 0;
  for (const detail::Type &field : fields) {
    offset = plan::round_up(offset, field.alignment);
    mark_fields(field, bytes.subspan(offset, field.size));
    offset += field.size;
  }
}

} // namespace

std::vector<std::vector<Member>> find_members(std::string_view text,
                                              std::span<const std::string> types) {
  const Declarations declarations(without_attributes(code_tokens(text)));
  std::vector<std::vector<Member>> all;
  all.reserve(types.size());
  for (const std::string &type : types) all.push_back(declarations.members_of(type));
  return all;
}

bool matches(const Layout &layout, const detail::Type &type) {
  return layout.size == type.size &&
         (type.scalar.empty() || same_scalar(layout.scalar, type.scalar));
}

std::string compare_fields(const Layout &layout, const detail::Type &type) {
  if (type.fields == nullptr || type.fields().empty()) return {};
  const Member whole{.scalar = layout.scalar};
  const std::vector<const Member *> members =
      layout.members.empty() ? std::vector(layout.size, &whole) : members_by_byte(layout);
  std::vector<detail::Type> fields(type.size);
  mark_fields(type, fields);

  std::optional<std::size_t> only_on_device;
  std::optional<std::size_t> only_on_host;
  for (std::size_t at = 0; at < fields.size(); ++at) {
    const Member *member = members[at];
    if (member == nullptr) {
      if (!fields[at].scalar.empty() && !only_on_host) only_on_host = at;
    } else if (fields[at].size == 0) {
      if (!member->scalar.empty() && !only_on_device) only_on_device = at;
    } else if (!member->scalar.empty() && !fields[at].scalar.empty() &&
               !same_scalar(member->scalar, fields[at].scalar)) {
      return fmt::format("{} has {} at byte {}, where the C++ struct has {}",
                         member == &whole ? "it" : "its member '" + member->path + "'",
                         member->scalar, at, describe(fields[at]));
    }
  }
  // Either side may spell out its padding, but if both seem to, a member has moved.
  if (!only_on_device || !only_on_host) return {};
  return fmt::format("its member '{}' lies at byte {}, where the C++ struct has padding, and it "
                     "has padding at byte {}, where the C++ struct has {}",
                     members[*only_on_device]->path, *only_on_device, *only_on_host,
                     describe(fields[*only_on_host]));
}

std::string describe(const detail::Type &type) {
  if (type.size == 0) return "void";
  if (type.scalar.empty()) return fmt::format("a struct of {} bytes", type.size);
  return type.lanes == 1 ? std::string(type.scalar) : fmt::format("{}{}", type.scalar, type.lanes);
}

} // namespace clcl::skeletons
