// usage: PROGRAM [--NAME LIBFUZZER_ARGUMENT...]
// Fuzzes the entry point NAME. Without arguments, it lists the names.
#include "fuzz.hpp"

#include <iostream>

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*test)(const std::uint8_t *, std::size_t));
std::size_t LLVMFuzzerMutate(std::uint8_t *data, std::size_t size, std::size_t room);

[[gnu::visibility("default")]] std::size_t
LLVMFuzzerCustomMutator(std::uint8_t *data, std::size_t size, std::size_t room, unsigned seed) {
  clcl::test::Random random(seed);
  if (random.one_in(2)) return LLVMFuzzerMutate(data, size, std::min(room, size + 256));
  char *const text = reinterpret_cast<char *>(data);
  return clcl::test::mutate({text, size}, random).copy(text, room);
}

/// Clang's library is not instrumented, and would not undo what its inline functions poison.
const char *__asan_default_options() { return "allow_user_poisoning=0:malloc_context_size=8"; }
}
// NOLINTEND(readability-identifier-naming)

int main(int argc, char **argv) {
  static clcl::test::FuzzTarget chosen;
  for (const clcl::test::FuzzTarget &target : clcl::test::fuzz_targets()) {
    if (argc == 1) std::cout << target.name << '\n';
    if (argc == 1 || argv[1] != "--" + std::string(target.name)) continue;
    chosen = target;
    return LLVMFuzzerRunDriver(&argc, &argv, [](const std::uint8_t *data, std::size_t size) {
      chosen.accepts({reinterpret_cast<const char *>(data), size});
      return 0;
    });
  }
  if (argc > 1) std::cerr << argv[0] << ": there is no entry point " << argv[1] << '\n';
  return argc > 1 ? 2 : 0;
}
