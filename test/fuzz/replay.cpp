// usage: PROGRAM CORPUS_FOLDER
// Gives each entry point its corpus and seeded mutations of it. A file whose name starts with
// "bad" must be refused, and any other accepted. After a failure, the input is in NAME.input.
#include "fuzz.hpp"

#include <filesystem>
#include <fstream>
#include <iostream>
#include <set>
#include <sstream>

namespace clcl::test {
namespace {

namespace fs = std::filesystem;

void replay_corpus(const FuzzTarget &target, const fs::path &folder) {
  const std::string kept = std::string(target.name) + ".input";
  const auto accepts = [&](const std::string &text) {
    std::ofstream(kept, std::ios::binary) << text;
    return target.accepts(text);
  };
  std::vector<std::string> corpus;
  for (const fs::path &path : std::set<fs::path>(fs::directory_iterator(folder), {})) {
    std::ostringstream text;
    text << std::ifstream(path, std::ios::binary).rdbuf();
    const bool good = !path.filename().string().starts_with("bad");
    if (accepts(text.str()) != good)
      throw std::runtime_error(path.string() + (good ? " was refused" : " was accepted"));
    if (good) corpus.push_back(text.str());
  }
  demand(!corpus.empty(), "there is a corpus");

  // Deep enough to overflow the stack of whatever recurses.
  const std::string nest = std::string(300'000, '[') + std::string(300'000, ']');
  accepts(R"({"a": )" + nest + R"(, "b": 0, "c": 0})");

  Random random(1);
  int accepted = 0;
  for (int i = 0; i < target.mutations_in_replay; i++)
    accepted += accepts(mutate(corpus[random.below(corpus.size())], random)) ? 1 : 0;
  std::cout << target.name << ": " << accepted << " of " << target.mutations_in_replay
            << " mutations were accepted" << std::endl;
  demand(accepted > 0, "some mutations get past the parser");
  fs::remove(kept);
}

} // namespace
} // namespace clcl::test

int main(int argc, char **argv) try {
  if (argc != 2) throw std::invalid_argument("give the folder of the corpus");
  for (const clcl::test::FuzzTarget &target : clcl::test::fuzz_targets())
    clcl::test::replay_corpus(target, std::filesystem::path(argv[1]) / target.name);
  return 0;
} catch (const std::exception &error) {
  std::cerr << argv[0] << ": " << error.what() << '\n';
  return 1;
}
