#include "replay/backend.hpp"

#include <algorithm>
#include <sstream>
#include <type_traits>

namespace clcl::test {

std::vector<Observation> replay(const Case &test_case, Backend &backend) {
  std::vector<Observation> seen;
  const auto perform = [&]<class T>(const T &command) {
    if constexpr (std::is_same_v<T, ReadCommand>)
      seen.push_back({command, backend.read(command)});
    else
      backend.execute(command);
  };
  backend.create_buffers(test_case.buffers);
  for (const Command &command : test_case.commands) std::visit(perform, command);
  for (std::size_t i = 0; i < test_case.buffers.size(); i++)
    if (!test_case.buffers[i].holds_addresses)
      perform(ReadCommand{BufferId{i}, 0, test_case.buffers[i].size});
  return seen;
}

std::string first_difference(const Case &test_case, const std::vector<Observation> &expected,
                             const std::vector<Observation> &actual) {
  for (std::size_t i = 0; i < expected.size(); i++) {
    const auto &[range, bytes] = expected[i];
    if (bytes == actual.at(i).bytes) continue;
    const auto [wanted, found] = std::ranges::mismatch(bytes, actual[i].bytes);
    std::ostringstream text;
    text << "in read " << i + 1 << ", byte " << range.offset + (wanted - bytes.begin()) << " of '"
         << test_case.buffer(range.buffer).name << "' is " << +*found << " and should be "
         << +*wanted;
    return text.str();
  }
  return {};
}

} // namespace clcl::test
