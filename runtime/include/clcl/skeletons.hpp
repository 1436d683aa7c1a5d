// Patterns of parallel work, customised with OpenCL C text. The last function in a text is the one
// that a skeleton calls; types, macros and helpers may come before it. It is built and checked
// against the C++ types at the first call.
//
// Every call takes extra arguments for the function's further parameters: values, and containers
// for `global` pointers. `skeleton(...)` returns a new container, and `skeleton.into(out, ...)`
// reuses `out`, which may be an input. Calls may return before their work is done.
//
// Ownership: a skeleton copies its text. It keeps its kernels, their contexts and the memory of one
//            dead result until it and its copies are gone.
// Threads:   any threads may call a skeleton at the same time, and take turns inside it.
// Errors:    calls throw `Error`, with the text's own lines if it does not compile.
#pragma once

#include <clcl/containers.hpp>

namespace clcl {

/// Overrides how a skeleton's kernels are written. Results differ at most in rounding.
struct Tuning {
  /// Large work-groups with neighbouring accesses, as for a GPU, or else one long run a work-item.
  std::optional<bool> wide = {};
  /// Whether wide `MapOverlap` and `AllPairs` kernels go through local memory.
  std::optional<bool> tiled = {};
};

namespace detail {

struct SkeletonState;

/// An extra argument: a container or a value.
struct Extra {
  template <class T> Extra(T &argument) : constant(std::is_const_v<T>) {
    if constexpr (std::is_base_of_v<Container, T>)
      container = &argument;
    else
      value = &argument, type = type_of<std::remove_const_t<T>>();
  }
  const Container *container = nullptr;
  const void *value = nullptr;
  Type type;
  bool constant;
};

/// The part of a skeleton that does not depend on types. Copies share their kernels.
class CLCL_EXPORT Skeleton {
public:
  /// Sets the tuning for later calls of this copy of the skeleton.
  void tune(Tuning tuning) { tuning_ = tuning; }

protected:
  using Extras = std::initializer_list<Extra>;
  Skeleton(const char *name, std::string_view function);
  /// A skeleton with the functions of two others.
  Skeleton(const char *name, const Skeleton &first, const Skeleton &second);

  void run_elementwise(Container *out, std::initializer_list<const Container *> inputs,
                       Extras extras) const;
  void run_reduce(void *result, const Container &in, Extras extras) const;
  void run_scan(Container &out, const Container &in, Extras extras) const;
  /// Without a `neutral` value, the nearest element stands in.
  void run_overlap(Container &out, const Container &in, bool matrix, std::size_t radius,
                   const void *neutral, Extras extras) const;
  void run_all_pairs(Container &out, const Container &left, const Container &right,
                     const void *identity, Extras extras) const;

private:
  friend Container;
  friend SkeletonState;
  std::shared_ptr<SkeletonState> state_;
  Tuning tuning_;
};

/// A container, or a temporary slice, that can take results of type `T`.
template <class Out, template <class> class C, class T>
concept Output = std::is_same_v<std::remove_reference_t<Out>, C<T>>;

} // namespace detail

template <class Signature> class Map;

/// `out[i] = f(in[i])` for a vector or a matrix. If `R` is `void`, there is no output.
template <class R, class T> class Map<R(T)> : public detail::Skeleton {
public:
  explicit Map(std::string_view function) : Skeleton("map", function) {}

  template <template <class> class C> auto operator()(const C<T> &in, auto &&...extras) const {
    if constexpr (std::is_void_v<R>) {
      run_elementwise(nullptr, {&in}, {extras...});
    } else {
      C<R> out(in.context());
      into(out, in, extras...);
      return out;
    }
  }
  template <template <class> class C, detail::Output<C, R> Out>
  void into(Out &&out, const C<T> &in, auto &&...extras) const {
    run_elementwise(&out, {&in}, {extras...});
  }
};

/// `out[i] = f(left[i], right[i])` for two vectors or two matrices of one size.
template <class R, class T, class U> class Zip<R(T, U)> : public detail::Skeleton {
public:
  explicit Zip(std::string_view function) : Skeleton("zip", function) {}

  template <template <class> class C>
  auto operator()(const C<T> &left, const C<U> &right, auto &&...extras) const {
    if constexpr (std::is_void_v<R>) {
      run_elementwise(nullptr, {&left, &right}, {extras...});
    } else {
      C<R> out(left.context());
      into(out, left, right, extras...);
      return out;
    }
  }
  template <template <class> class C, detail::Output<C, R> Out>
  void into(Out &&out, const C<T> &left, const C<U> &right, auto &&...extras) const {
    run_elementwise(&out, {&left, &right}, {extras...});
  }
};

/// Folds all elements in their order with an associative function `T(T, T)`.
template <class T> class Reduce : public detail::Skeleton {
public:
  /// `identity` is the result for an empty container, which is an error without it.
  explicit Reduce(std::string_view function, const std::optional<T> &identity = {})
      : Skeleton("reduce", function), identity_(identity) {}

  T operator()(const detail::Elements<T> &in, auto &&...extras) const {
    if (in.empty() && identity_) return *identity_;
    T result{};
    run_reduce(&result, in, {extras...});
    return result;
  }

private:
  template <class> friend class AllPairs;
  std::optional<T> identity_;
};

/// `out[i]` is the fold of `in[0]` to `in[i]` with an associative function `T(T, T)`.
template <class T> class Scan : public detail::Skeleton {
public:
  explicit Scan(std::string_view function) : Skeleton("scan", function) {}

  Vector<T> operator()(const Vector<T> &in, auto &&...extras) const {
    Vector<T> out(in.context());
    into(out, in, extras...);
    return out;
  }
  template <detail::Output<Vector, T> Out>
  void into(Out &&out, const Vector<T> &in, auto &&...extras) const {
    run_scan(out, in, {extras...});
  }
};

/// Has the nearest element stand in for those beyond the border.
inline constexpr std::nullopt_t nearest = std::nullopt;

template <class Signature> class MapOverlap;

/// A stencil. The function's first parameter, `const T *p`, points at an element. Its neighbours
/// up to `radius` away are `p[i]` in a vector, and `at(p, row, column)` in a matrix. Reading
/// further is undefined.
template <class R, class T> class MapOverlap<R(T)> : public detail::Skeleton {
public:
  /// `border` is the neutral value that lies beyond the border, or `nearest`.
  MapOverlap(std::string_view function, std::size_t radius, const std::optional<T> &border)
      : Skeleton("map_overlap", function), radius_(radius), border_(border) {}

  template <template <class> class C> C<R> operator()(const C<T> &in, auto &&...extras) const {
    C<R> out(in.context());
    into(out, in, extras...);
    return out;
  }
  template <template <class> class C, detail::Output<C, R> Out>
  void into(Out &&out, const C<T> &in, auto &&...extras) const {
    run_overlap(out, in, std::is_same_v<C<T>, Matrix<T>>, radius_, border_ ? &*border_ : nullptr,
                {extras...});
  }

private:
  std::size_t radius_;
  std::optional<T> border_;
};

template <class Signature> class AllPairs;

/// `out(i, j)` comes from row `i` of the left matrix and row `j` of the right one.
template <class R, class T, class U> class AllPairs<R(T, U)> : public detail::Skeleton {
public:
  /// With a function `R(global const T *, global const U *, int length)`.
  explicit AllPairs(std::string_view function) : Skeleton("all_pairs", function) {}
  /// Zips the rows and reduces the result, which is faster. Extra arguments go to `zip`.
  AllPairs(const Zip<R(T, U)> &zip, const Reduce<R> &reduce)
      : Skeleton("all_pairs", zip, reduce), identity_(reduce.identity_) {}

  Matrix<R> operator()(const Matrix<T> &left, const Matrix<U> &right, auto &&...extras) const {
    Matrix<R> out(left.context());
    into(out, left, right, extras...);
    return out;
  }
  template <detail::Output<Matrix, R> Out>
  void into(Out &&out, const Matrix<T> &left, const Matrix<U> &right, auto &&...extras) const {
    run_all_pairs(out, left, right, identity_ ? &*identity_ : nullptr, {extras...});
  }

private:
  std::optional<R> identity_;
};

} // namespace clcl
