// Instantiates the templates of the public headers. It is compiled and never run.
#include <clcl/skeletons.hpp>

static_assert(CLCL_VERSION_NUMBER >= CLCL_MAKE_VERSION(0, 1, 0));

struct Point {
  cl_float2 at;
  struct {
    int id;
  } tags[3];
  enum class Kind : char { Plain } kind;
};

template class clcl::Vector<float>;
template class clcl::Matrix<int>;
template class clcl::detail::Elements<unsigned char>;

float use_all(const clcl::Kernel &kernel, const char *text) {
  using namespace clcl;
  const Vector<Point> points(3);
  std::vector<int> host(3);
  const Buffer buffer(points.context(), host);
  Buffer::wrap(points.context(), host).read(host);
  kernel({{3}}, buffer, points, nullptr, Local{4}, 1.0F);

  const Zip<float(float, float)> zip(text);
  const Reduce<float> reduce(text, 0.0F);
  Vector<float> values = Map<float(Point)>(text)(points, points, 1);
  values.set_distribution(Distribution::block(), zip);
  Map<void(float)>{text}(zip(values, Scan<float>(text)(values)));
  const Matrix<float> rows(2, 2);
  return reduce(AllPairs<float(float, float)>(zip, reduce)(
      rows, MapOverlap<float(float)>(text, 1, nearest)(rows)));
}
