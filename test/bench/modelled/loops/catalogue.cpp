// The named loops and the random ones, which are made of the same phases.
#include "generated/random.hpp"
#include "loop.hpp"

#include <algorithm>
#include <cmath>
#include <optional>
#include <stdexcept>

namespace clcl::modelled {
namespace {

constexpr int group_size = 256;

/// Three square fields of floats. Each phase appends to the step, and its kernels take about `time`
/// microseconds in all. Only the fields that a phase uses become buffers.
class Grid {
public:
  /// `side` is a multiple of `group_size`.
  Grid(Loop &loop, int side) : loop_(loop), side_(side), cells_(std::size_t(side) * side) {}

  /// Has later phases use the fields in other roles.
  void shuffle(test::Random &random) { random.shuffle(fields_); }

  void stencil(double time) {
    relax(time);
    add(Swap{field(0), field(1)});
  }

  void stencil_and_copy(double time) {
    relax(time);
    add(Copy{field(1), field(0)});
  }

  void axpy(double time) { over_cells("axpy", time, {field(0), field(1), Changing{}}); }

  void chain(double time) {
    for (int i = 0; i < 3; ++i)
      over_cells("axpy", time / 3, {field((i + 1) % 3), field(i), Changing{}});
  }

  /// Takes two fields as arrays of float4.
  void bodies(double time) {
    add(Launch{"attract", time, {cells_ / 4, 1}, {field(1), field(0), int(cells_ / 4)}});
    add(Swap{field(0), field(1)});
  }

  void norm(double time) {
    const int groups = cells_ / group_size;
    const Slot sums = loop_.add_floats(groups), total = loop_.add_floats(1);
    over_cells("sum_groups", time, {sums, field(0)});
    add(Launch{"sum_all", 10, {group_size, 1}, {total, sums, groups}});
    add(Transfer{total, sizeof(float), false});
  }

  void solver(double time) {
    relax(time * 0.6);
    axpy(time * 0.25);
    norm(time * 0.15);
  }

  void staggered(double time) {
    over_grid("magnetic", time / 2, {field(1), field(2), field(0), side_, side_});
    over_grid("electric", time / 2, {field(0), field(1), field(2), side_});
  }

  void matrix_vector(double time) {
    const Slot vector = loop_.add_floats(side_), product = loop_.add_floats(side_);
    over_lines("multiply", time, {product, field(0), vector, side_});
    add(Swap{vector, product});
  }

  void rows(double time) { over_lines("sweep_rows", time, {field(0), side_}); }
  void columns(double time) { over_lines("sweep_columns", time, {field(0), side_, side_}); }

  void sweeps(double time) {
    rows(time / 2);
    columns(time / 2);
  }

  void temporary(double time) {
    const Slot scratch = loop_.add_floats(cells_, true);
    add(Create{scratch});
    over_cells("axpy", time / 3, {scratch, field(0), Changing{}});
    over_grid("stencil", time * 2 / 3, {field(0), scratch, side_, side_});
    add(Release{scratch});
  }

  /// On two images of 3840 by 2160 pixels, whatever the side.
  void filters(double time) {
    constexpr std::size_t width = 3840, height = 2160;
    const Slot first = loop_.add_floats(4 * width * height),
               second = loop_.add_floats(4 * width * height);
    for (const Slot image : {first, second}) loop_.buffers[std::size_t(image)].width = width;
    add(Launch{"blur", time / 2, {width, height}, {second, first, 4}});
    add(Launch{"warp", time / 4, {width, height}, {first, second}});
    add(Launch{"blur", time / 4, {width, height}, {second, first, 2}});
    add(Swap{first, second});
  }

  void outliers(double time) {
    constexpr int room = 1024;
    over_cells("list_outliers", time,
               {loop_.add_floats(room), loop_.add_floats(1), field(0), room});
  }

  void unsplittable(double time) {
    stencil(time * 0.9);
    outliers(time * 0.1);
  }

  void transfer(bool whole, bool write) {
    add(Transfer{field(0), whole ? cells_ * sizeof(float) : 1024, write});
  }

private:
  Slot field(int role) {
    if (!fields_[role]) fields_[role] = loop_.add_floats(cells_);
    return *fields_[role];
  }
  void add(Action action) { loop_.step.push_back(std::move(action)); }
  void relax(double time) { over_grid("stencil", time, {field(1), field(0), side_, side_}); }
  void over_grid(const char *kernel, double time, std::vector<Argument> arguments) {
    add(Launch{kernel, time, {std::size_t(side_), std::size_t(side_)}, std::move(arguments)});
  }
  void over_cells(const char *kernel, double time, std::vector<Argument> arguments) {
    add(Launch{kernel, time, {cells_, 1}, std::move(arguments)});
  }
  void over_lines(const char *kernel, double time, std::vector<Argument> arguments) {
    add(Launch{kernel, time, {std::size_t(side_), 1}, std::move(arguments)});
  }

  Loop &loop_;
  int side_;
  std::size_t cells_;
  std::vector<std::optional<Slot>> fields_{3};
};

using Phase = void (Grid::*)(double);

struct NamedLoop {
  const char *name;
  Phase phase;
  int side;
  double time;
};

constexpr NamedLoop named_loops[] = {
    {"stencil", &Grid::stencil, 4096, 1000},
    {"stencil-4ms", &Grid::stencil, 4096, 4000},
    {"chain", &Grid::chain, 4096, 1200},
    {"nbody", &Grid::bodies, 512, 2000},
    {"solver", &Grid::solver, 4096, 1600},
    {"fdtd", &Grid::staggered, 4096, 1500},
    {"matvec", &Grid::matrix_vector, 4096, 1000},
    {"sweeps", &Grid::sweeps, 2048, 2000},
    {"copy-back", &Grid::stencil_and_copy, 4096, 1000},
    {"temporary", &Grid::temporary, 4096, 1500},
    {"filters", &Grid::filters, 0, 2000},
    {"unsplittable", &Grid::unsplittable, 4096, 1500},
};

/// Fields of 256 KiB to 64 MiB.
int random_side(test::Random &random) {
  return group_size * random.pick({1, 2, 3, 4, 6, 8, 12, 16});
}

/// Evenly spread over the orders of magnitude.
double random_time(test::Random &random, double longest) {
  constexpr double shortest = 10;
  return std::round(shortest * std::pow(longest / shortest, random.between(0, 100) / 100.0));
}

} // namespace

std::vector<std::string> loop_names() {
  std::vector<std::string> names;
  for (const NamedLoop &named : named_loops) names.emplace_back(named.name);
  return names;
}

Loop named_loop(const std::string &name) {
  const auto *named = std::ranges::find(named_loops, name, &NamedLoop::name);
  if (named == std::end(named_loops)) throw std::runtime_error("no loop is named '" + name + "'");
  Loop loop;
  (Grid(loop, named->side).*named->phase)(named->time);
  return loop;
}

Loop random_loop(std::uint64_t seed) {
  test::Random random(seed);
  Loop loop;
  Grid usual(loop, random_side(random));
  Grid other(loop, random_side(random));
  const double longest = random.one_in(4) ? 200 : 5000;
  for (int phase = 0, phases = random.between(1, 6); phase < phases; ++phase) {
    Grid &grid = random.one_in(5) ? other : usual;
    if (random.one_in(2)) grid.shuffle(random);
    if (phase > 0 && random.one_in(4)) {
      const bool whole = random.one_in(3);
      grid.transfer(whole, random.one_in(2));
      continue;
    }
    const Phase kind =
        random.pick({&Grid::stencil, &Grid::stencil, &Grid::axpy, &Grid::axpy, &Grid::bodies,
                     &Grid::norm, &Grid::staggered, &Grid::matrix_vector, &Grid::rows,
                     &Grid::columns, &Grid::stencil_and_copy, &Grid::temporary, &Grid::outliers});
    (grid.*kind)(random_time(random, longest));
  }
  return loop;
}

} // namespace clcl::modelled
