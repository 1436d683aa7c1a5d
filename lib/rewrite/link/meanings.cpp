#include "rewrite/link/meanings.hpp"

#include "frontend/errors.hpp"

#include <algorithm>
#include <fmt/core.h>

namespace clcl::rewrite {
namespace {

/// For each unit, a number for each of its tags.
using TagClasses = std::vector<std::vector<std::size_t>>;

/// Tags get one number if they have the same key and shape, and so have all that they lead to. An
/// incomplete one stands for the first definition of its key.
TagClasses classify_tags(std::span<const UnitSurvey> units) {
  std::map<std::string_view, std::pair<std::size_t, std::size_t>> definitions;
  TagClasses classes;
  for (std::size_t unit = 0; unit < units.size(); ++unit) {
    classes.emplace_back(units[unit].tags.size());
    for (std::size_t i = 0; const Tag &tag : units[unit].tags) {
      if (!tag.shape.empty()) definitions.try_emplace(tag.key, unit, i);
      ++i;
    }
  }
  // Each round tells apart the tags whose parts the last one did.
  for (std::size_t count = 0;;) {
    std::map<std::tuple<std::string_view, std::string_view, std::vector<std::size_t>>, std::size_t>
        numbers;
    TagClasses next = classes;
    for (std::size_t unit = 0; unit < units.size(); ++unit)
      for (std::size_t i = 0; i < next[unit].size(); ++i) {
        const Tag &own = units[unit].tags[i];
        const auto found = own.shape.empty() ? definitions.find(own.key) : definitions.end();
        const auto [home, index] = found != definitions.end() ? found->second : std::pair(unit, i);
        const Tag &tag = units[home].tags[index];
        std::vector<std::size_t> parts = tag.parts;
        for (std::size_t &part : parts) part = classes[home][part];
        next[unit][i] = numbers.try_emplace({tag.key, tag.shape, std::move(parts)}, numbers.size())
                            .first->second;
      }
    classes = std::move(next);
    if (std::exchange(count, numbers.size()) == numbers.size()) return classes;
  }
}

void name_tags(std::span<const UnitSurvey> units, const TagClasses &classes,
               std::string_view prefix, std::vector<UnitNames> &names) {
  std::map<std::string_view, std::set<std::size_t>> meanings;
  std::map<std::size_t, std::set<std::size_t>> definers;
  for (std::size_t unit = 0; unit < units.size(); ++unit)
    for (std::size_t i = 0; const Tag &tag : units[unit].tags) {
      const std::size_t number = classes[unit][i++];
      meanings[tag.name].insert(number);
      if (!tag.shape.empty()) definers[number].insert(unit);
    }
  for (std::size_t unit = 0; unit < units.size(); ++unit)
    for (std::size_t i = 0; const Tag &tag : units[unit].tags) {
      const std::size_t number = classes[unit][i++];
      const std::set<std::size_t> &homes = definers[number];
      // A type without a name needs one only to be shared.
      const bool renamed = tag.name.empty() ? homes.size() > 1 : meanings[tag.name].size() > 1;
      names[unit].tags.push_back(
          {renamed ? fmt::format("{}tag{}_{}", prefix, number, tag.name) : tag.name,
           !homes.empty() && *homes.begin() < unit});
    }
}

/// One of the things that a name stands for, and the symbols that units have for it.
struct Meaning {
  struct Use {
    std::size_t unit;
    std::size_t index;
    const Symbol *symbol;
  };
  std::vector<Use> uses;

  /// Whether it has to keep its name. Refuses what one source could not express.
  bool is_pinned(std::string_view name) const {
    const Symbol *definition = nullptr;
    bool supplied = false;
    for (const Use &use : uses) {
      if (use.symbol->defined && std::exchange(definition, use.symbol))
        refuse_link(fmt::format("'{}' is defined more than once", name));
      supplied = supplied || use.symbol->used;
    }
    if (!definition) return supplied;
    for (const Use &use : uses) {
      if (use.symbol->kind == Symbol::Kind::Builtin)
        refuse_link(fmt::format("'{}' is defined, and also called as a built-in", name));
      if (!std::ranges::includes(definition->attributes, use.symbol->attributes))
        refuse_link(
            fmt::format("'{}' is declared with an attribute that its definition lacks", name));
    }
    return definition->kernel;
  }
};

/// By a text that tells them apart.
using Meanings = std::map<std::string, Meaning>;

std::map<std::string_view, Meanings> collect_meanings(std::span<const UnitSurvey> units,
                                                      const TagClasses &classes) {
  std::map<std::string_view, Meanings> all;
  for (std::size_t unit = 0; unit < units.size(); ++unit)
    for (std::size_t i = 0; const Symbol &symbol : units[unit].symbols) {
      const std::string identity = symbol.kind == Symbol::Kind::Private
                                       ? fmt::format("private {} {}", unit, i)
                                   : symbol.kind == Symbol::Kind::Enumerator
                                       ? fmt::format("enum {}", classes[unit][symbol.tag])
                                       : "extern " + symbol.signature;
      all[symbol.name][identity].uses.push_back({unit, i++, &symbol});
    }
  return all;
}

/// Meanings that keep one name are overloads in the joined source, or hide each other. So every
/// unit that has one of them must have declared the same ones.
void check_pinned(std::string_view name, const std::vector<const Meaning *> &pinned) {
  std::map<std::size_t, std::set<const Meaning *>> declared;
  for (const Meaning *meaning : pinned)
    for (const Meaning::Use &use : meaning->uses) {
      std::set<const Meaning *> &own = declared[use.unit];
      if (use.symbol->kind != Symbol::Kind::Builtin) own.insert(meaning);
    }
  for (const auto &[unit, own] : declared)
    if (own != declared.begin()->second)
      refuse_link(fmt::format("they declare '{}' differently, and it cannot be renamed", name));
}

void name_symbols(std::span<const UnitSurvey> units, const TagClasses &classes,
                  std::string_view prefix, std::vector<UnitNames> &names) {
  // These are a driver's macros again once the `#undef` is gone.
  std::set<std::string_view> undefined;
  for (std::size_t unit = 0; unit < units.size(); ++unit) {
    names[unit].symbols.resize(units[unit].symbols.size());
    for (const Directive &directive : units[unit].tokens.directives)
      if (directive.starts_with({"undef"})) undefined.insert(directive.tokens.back().text);
  }
  for (const auto &[name, meanings] : collect_meanings(units, classes)) {
    std::vector<const Meaning *> pinned;
    for (std::size_t number = 0; const auto &[identity, meaning] : meanings) {
      std::string chosen(name);
      if (meaning.is_pinned(name))
        pinned.push_back(&meaning);
      else if (meanings.size() > 1 || undefined.contains(name))
        chosen = fmt::format("{}{}_{}", prefix, number++, name);
      for (const Meaning::Use &use : meaning.uses) names[use.unit].symbols[use.index] = chosen;
    }
    check_pinned(name, pinned);
  }
}

} // namespace

std::vector<UnitNames> assign_names(std::span<const UnitSurvey> units, std::string_view prefix) {
  const TagClasses classes = classify_tags(units);
  std::vector<UnitNames> names(units.size());
  name_tags(units, classes, prefix, names);
  name_symbols(units, classes, prefix, names);
  return names;
}

void refuse_link(std::string_view why) {
  throw frontend::UsageError(fmt::format("cannot join the sources: {}", why));
}

} // namespace clcl::rewrite
