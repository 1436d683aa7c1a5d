#include "replay/case.hpp"

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <cstring>
#include <deque>
#include <fstream>
#include <iterator>
#include <numeric>
#include <random>
#include <sstream>
#include <stdexcept>
#include <utility>

namespace clcl::test {
namespace {

std::int64_t to_number(const std::string &word) {
  std::int64_t number = 0;
  const char *end = word.data() + word.size();
  const auto [stop, error] = std::from_chars(word.data(), end, number);
  if (error != std::errc() || stop != end)
    throw std::runtime_error("'" + word + "' is neither a number nor a known name");
  return number;
}

template <class T> Bytes bytes_of(std::int64_t number) {
  const auto value = static_cast<T>(number);
  Bytes bytes(sizeof value);
  std::memcpy(bytes.data(), &value, sizeof value);
  return bytes;
}

Bytes encode(const std::string &type, std::int64_t number) {
  if (type == "char") return bytes_of<std::int8_t>(number);
  if (type == "short") return bytes_of<std::int16_t>(number);
  if (type == "int") return bytes_of<std::int32_t>(number);
  if (type == "long") return bytes_of<std::int64_t>(number);
  if (type == "float") return bytes_of<float>(number);
  throw std::runtime_error("unknown type '" + type + "'");
}

/// The words of one line that have not been consumed yet.
class Words {
public:
  explicit Words(const std::string &line) {
    std::istringstream stream(line);
    words_.assign(std::istream_iterator<std::string>(stream), {});
  }

  bool empty() const { return words_.empty(); }
  std::string word() {
    if (empty()) throw std::runtime_error("the line ends too early");
    std::string first = std::move(words_.front());
    words_.pop_front();
    return first;
  }
  bool accept(const std::string &keyword) {
    if (empty() || words_.front() != keyword) return false;
    words_.pop_front();
    return true;
  }
  std::int64_t number() { return to_number(word()); }
  /// A number of elements of `type`, in bytes.
  std::size_t extent(const std::string &type) { return number() * encode(type, 0).size(); }
  std::vector<std::size_t> sizes() {
    std::istringstream stream(word());
    std::vector<std::size_t> sizes;
    for (std::string size; std::getline(stream, size, 'x');) sizes.push_back(to_number(size));
    return sizes;
  }

private:
  std::deque<std::string> words_;
};

class Parser {
public:
  void parse_line(Words words) {
    const std::string verb = words.word();
    if (verb == "data")
      parse_data(words);
    else if (verb == "image")
      parse_image(words);
    else if (verb == "addresses")
      parse_addresses(words);
    else if (verb == "unit")
      units_.emplace_back();
    else if (verb == "view")
      parse_view(words);
    else if (verb == "run")
      parse_run(words);
    else if (verb == "set")
      parse_set(words);
    else if (verb == "get")
      case_.commands.emplace_back(parse_range(words));
    else if (verb == "copy")
      parse_copy(words);
    else if (verb == "repeat")
      repetitions_ = words.number();
    else if (verb == "whole")
      case_.expectations.push_back({words.word(), words.word()});
    else if (verb == "splits")
      parse_splits(words);
    else if (verb == "options")
      parse_options(words);
    else
      throw std::runtime_error("unknown command '" + verb + "'");
    if (!words.empty()) throw std::runtime_error("unexpected '" + words.word() + "'");
  }

  void add_to_unit(const std::string &line) { units_.back() += line + '\n'; }

  Case finish(std::string source) && {
    case_.source = std::move(source);
    if (units_.size() > 1) case_.units = std::move(units_);
    const std::vector<Command> once = case_.commands;
    for (std::int64_t i = 1; i < repetitions_; i++)
      case_.commands.insert(case_.commands.end(), once.begin(), once.end());
    return std::move(case_);
  }

private:
  std::optional<BufferId> find_buffer(const std::string &name) const {
    const auto found = std::ranges::find(case_.buffers, name, &CaseBuffer::name);
    if (found == case_.buffers.end()) return std::nullopt;
    return static_cast<BufferId>(found - case_.buffers.begin());
  }

  /// NAME FIRST, as an empty range.
  ReadCommand parse_position(Words &words) const {
    const std::string name = words.word();
    const std::optional<BufferId> id = find_buffer(name);
    if (!id) throw std::runtime_error("no buffer is called '" + name + "'");
    if (case_.buffer(*id).is_image() || case_.buffer(*id).holds_addresses)
      throw std::runtime_error("only kernels can use '" + name + "'");
    return {*id, words.extent(case_.buffer(*id).type)};
  }

  /// NAME FIRST COUNT
  ReadCommand parse_range(Words &words) const {
    ReadCommand range = parse_position(words);
    range.size = words.extent(case_.buffer(range.buffer).type);
    return range;
  }

  std::vector<std::int64_t> parse_contents(Words &words, std::size_t count) {
    const std::string kind = words.word();
    std::vector<std::int64_t> values(count);
    std::iota(values.begin(), values.end(), 0);
    if (kind == "undefined") {
      values.clear();
    } else if (kind == "shuffled") {
      std::ranges::shuffle(values, random_);
    } else if (kind == "all") {
      std::ranges::fill(values, words.number());
    } else if (kind == "below") {
      std::uniform_int_distribution<std::int64_t> draw(0, words.number() - 1);
      for (std::int64_t &value : values) value = draw(random_);
    } else if (kind != "index") {
      throw std::runtime_error("unknown contents '" + kind + "'");
    }
    return values;
  }

  void parse_data(Words &words) {
    CaseBuffer buffer{.name = words.word(), .type = words.word()};
    buffer.size = words.extent(buffer.type);
    add_with_contents(std::move(buffer), words);
  }

  void parse_image(Words &words) {
    CaseBuffer image{.name = words.word(), .type = words.word(), .pixels = words.sizes()};
    if (image.pixels.size() != 2) throw std::runtime_error("an image's size is WIDTHxHEIGHT");
    if (image.type == "long") throw std::runtime_error("no image has channels of type 'long'");
    image.size = image.pixels[0] * image.pixels[1] * 4 * encode(image.type, 0).size();
    add_with_contents(std::move(image), words);
  }

  void parse_addresses(Words &words) {
    CaseBuffer table{.name = words.word(), .type = "long", .holds_addresses = true};
    table.size = words.extent(table.type);
    table.contents.resize(table.size);
    case_.buffers.push_back(std::move(table));
  }

  void add_with_contents(CaseBuffer buffer, Words &words) {
    for (const auto value : parse_contents(words, buffer.size / encode(buffer.type, 0).size()))
      std::ranges::copy(encode(buffer.type, value), std::back_inserter(buffer.contents));
    case_.buffers.push_back(std::move(buffer));
  }

  void parse_view(Words &words) {
    const std::string name = words.word();
    const ReadCommand range = parse_range(words);
    case_.buffers.push_back(
        {name, case_.buffer(range.buffer).type, range.size, {}, range.buffer, range.offset});
  }

  LaunchCommand::Argument parse_argument(const std::string &word) const {
    if (const std::optional<BufferId> id = find_buffer(word)) return *id;
    if (word == "null") return nullptr;
    const std::size_t colon = word.find(':');
    if (colon == std::string::npos) return encode("int", to_number(word));
    const std::string type = word.substr(0, colon);
    const std::int64_t number = to_number(word.substr(colon + 1));
    if (type == "local") return LocalBytes{static_cast<std::size_t>(number)};
    return encode(type, number);
  }

  void parse_run(Words &words) {
    LaunchCommand launch{.kernel = words.word(), .global = words.sizes()};
    if (words.accept("by")) launch.local = words.sizes();
    if (words.accept("from")) launch.offset = words.sizes();
    if (words.accept("with"))
      while (!words.empty()) launch.arguments.push_back(parse_argument(words.word()));
    case_.commands.emplace_back(std::move(launch));
  }

  void parse_set(Words &words) {
    const ReadCommand at = parse_position(words);
    case_.commands.emplace_back(
        WriteCommand{at.buffer, at.offset, encode(case_.buffer(at.buffer).type, words.number())});
  }

  void parse_copy(Words &words) {
    ReadCommand from = parse_position(words);
    const ReadCommand to = parse_range(words);
    from.size = to.size;
    case_.commands.emplace_back(CopyCommand{from, to.buffer, to.offset});
  }

  void parse_splits(Words &words) {
    Expectation expectation{words.word()};
    while (!words.empty()) expectation.merges.push_back(words.word());
    case_.expectations.push_back(std::move(expectation));
  }

  void parse_options(Words &words) {
    while (!words.empty()) case_.options += words.word() + ' ';
  }

  Case case_;
  std::vector<std::string> units_{1};
  std::int64_t repetitions_ = 1;
  std::mt19937 random_;
};

} // namespace

bool Case::needs_opencl() const {
  return !units.empty() || std::ranges::any_of(buffers, &CaseBuffer::is_image);
}

Case load_case(const std::filesystem::path &path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  std::string source(std::istreambuf_iterator<char>(file), {});

  Parser parser;
  std::istringstream lines(source);
  std::string line;
  for (int number = 1; std::getline(lines, line); number++) {
    parser.add_to_unit(line);
    if (!line.starts_with("//:")) continue;
    try {
      parser.parse_line(Words(line.substr(3)));
    } catch (const std::runtime_error &error) {
      throw std::runtime_error(path.string() + ":" + std::to_string(number) + ": " + error.what());
    }
  }
  return std::move(parser).finish(std::move(source));
}

std::map<std::string, std::filesystem::path> find_cases(const std::filesystem::path &folder) {
  std::map<std::string, std::filesystem::path> cases;
  for (const auto &entry : std::filesystem::directory_iterator(folder)) {
    if (entry.path().extension() != ".cl") continue;
    // In a GoogleTest filter, a hyphen starts the exclusions.
    std::string name = entry.path().stem();
    std::ranges::replace(name, '-', '_');
    cases[name] = entry.path();
  }
  if (cases.empty()) throw std::runtime_error("there is no case in " + folder.string());
  return cases;
}

} // namespace clcl::test
