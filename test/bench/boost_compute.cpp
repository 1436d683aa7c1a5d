#include "boost_compute.hpp"

#include <boost/compute/algorithm/inclusive_scan.hpp>
#include <boost/compute/algorithm/reduce.hpp>
#include <boost/compute/algorithm/transform.hpp>
#include <boost/compute/function.hpp>

namespace clcl::bench {
namespace {

namespace compute = boost::compute;

/// Iterators into a buffer do not keep it alive.
struct Floats {
  Floats(cl_mem memory, std::size_t count) : buffer(memory), begin(buffer, 0), end(buffer, count) {}
  compute::buffer buffer;
  compute::buffer_iterator<float> begin, end;
};

} // namespace

void BoostCompute::map() const {
  static const auto affine = compute::make_function_from_source<float(float)>(
      "affine", "float affine(float x) { return 2 * x + 1; }");
  compute::command_queue on(queue);
  const Floats from(x, count), to(out, count);
  compute::transform(from.begin, from.end, to.begin, affine, on);
}

void BoostCompute::zip() const {
  compute::command_queue on(queue);
  const Floats left(x, count), right(y, count), to(out, count);
  compute::transform(left.begin, left.end, right.begin, to.begin, compute::plus<float>(), on);
}

float BoostCompute::reduce() const {
  compute::command_queue on(queue);
  const Floats from(x, count);
  float sum = 0;
  compute::reduce(from.begin, from.end, &sum, on);
  return sum;
}

void BoostCompute::scan() const {
  compute::command_queue on(queue);
  const Floats from(x, count), to(out, count);
  compute::inclusive_scan(from.begin, from.end, to.begin, on);
}

} // namespace clcl::bench
