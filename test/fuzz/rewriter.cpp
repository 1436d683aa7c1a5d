// The entry points for what `clcl-rewrite` parses without Clang's help.
#include "frontend/errors.hpp"
#include "frontend/options.hpp"
#include "fuzz.hpp"
#include "rewrite/spread/spread.hpp"

#include <algorithm>

namespace clcl::test {
namespace {

frontend::Options read_options(std::string_view text) {
  frontend::Options options;
  const std::vector<std::string> words = frontend::split_words(text);
  for (std::span<const std::string> rest = words; !rest.empty();)
    if (const auto definition = frontend::take_value(rest, "--device-macro"))
      set_device_macro(*definition, options);
    else
      take_build_option(rest, options);
  return options;
}

bool accepts_options(std::string_view text) {
  std::vector<std::string> for_drivers;
  try {
    for_drivers = build_options(read_options(text));
  } catch (const frontend::UsageError &error) {
    demand(std::string_view(error.what()).starts_with("invalid option"),
           "the runtime can tell a bad option from bad source");
    return false;
  }
  std::string joined;
  for (const std::string &option : for_drivers) joined += option + ' ';
  demand(build_options(read_options(joined)) == for_drivers,
         "drivers get options that need no quotes");
  return true;
}

/// The text follows `#pragma omp`, where names of many types are in scope.
bool accepts_clauses(std::string_view text) {
  std::string line(text);
  std::ranges::replace_if(
      line, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  const std::string source = code(R"(
struct S { int *p, a[8], bits : 3; struct S *next; } s;
struct Opaque *opaque;
enum { N = 64 };
int a[N], b[N][N];
extern int open[];
long cut(long first, long remaining, int devices, int *device);
#define OWN omp_spread_start : omp_spread_size
void f(int n, const int *p, float v[n][n], void *any, double x, int t) {
#pragma omp $0

  for (int i = 0; i < n; i++) t = p[i], a[i] = t + b[i][1] + s.p[i];
})",
                                  {line});
  frontend::Inputs inputs;
  try {
    return !rewrite::spread::rewrite({"loop.c", source}, {}, inputs).empty();
  } catch (const frontend::SourceError &) {
    return false;
  }
}

} // namespace

std::vector<FuzzTarget> fuzz_targets() {
  return {{"options", accepts_options, 2000}, {"clauses", accepts_clauses, 200}};
}

} // namespace clcl::test
