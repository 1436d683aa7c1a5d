// Vectors and matrices whose elements move between the host and the devices only when needed.
//
// Ownership: copies are deep, and slices share. A container keeps its context alive.
// Threads:   uses that only read may happen at the same time. A container and its slices count as
//            one object.
// Errors:    a bad index given to `at`, `front`, `back` or `pop_back` throws `std::out_of_range`,
//            and all else `Error`. Even reading an element can throw, if a device has failed. A
//            call that throws leaves what it was to write with unspecified elements.
#pragma once

#include <clcl/clcl.hpp>

#include <atomic>
#include <bit>
#include <initializer_list>
#include <iterator>

namespace clcl {

/// The context of containers that are given none. The first call opens it, and it never closes.
CLCL_EXPORT const Context &default_context();

/// Which devices work on a container. Elements move when a skeleton next needs them.
struct Distribution {
  enum class Kind { Block, Overlap, Single, Copy };
  Kind kind = Kind::Block;
  std::size_t device = 0;
  std::vector<double> weights = {};

  /// Consecutive blocks, with one weight for each device of the context. Without weights, the
  /// runtime's schedule decides, by default from the speeds that it measures.
  static Distribution block(std::vector<double> weights = {}) {
    return {Kind::Block, 0, std::move(weights)};
  }
  /// Blocks that also hold the neighbours which a `MapOverlap` reads.
  static Distribution overlap(std::vector<double> weights = {}) {
    return {Kind::Overlap, 0, std::move(weights)};
  }
  static Distribution single(std::size_t device = 0) { return {Kind::Single, device}; }
  /// Every device sees all elements. A function that writes to such an extra argument writes to
  /// its own device's copy, until `set_distribution` combines the copies.
  static Distribution copy() { return {Kind::Copy}; }

  bool operator==(const Distribution &) const = default;
};

template <class Signature> class Zip;

namespace detail {

class Skeleton;
struct Store;

/// What is known of a C++ type, for checking it against an OpenCL one.
struct Type {
  std::size_t size = 0;    ///< 0 for `void`.
  std::string_view scalar; ///< Such as "float", for its vectors too, or "enum". Empty for a struct.
  std::size_t lanes = 1;
  std::size_t alignment = 1;
  /// For a struct: its fields in order, with arrays element by element. None if they are unknown.
  std::vector<Type> (*fields)() = nullptr;
};

template <class T> constexpr Type type_of();

/// Initialises any field, and notes its type.
struct AnyField {
  AnyField(std::vector<Type> *list, std::size_t /*position*/) : seen(list) {}
  std::vector<Type> *seen;
  template <class T> operator T() const {
    if constexpr (std::is_pointer_v<T>)
      seen->push_back({sizeof(void *), {}, 1, alignof(void *)});
    else
      seen->push_back(type_of<T>());
    return std::bit_cast<T>(std::array<std::byte, sizeof(T)>());
  }
};

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wmissing-braces"
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
template <class T, std::size_t... Each>
auto initialise(std::vector<Type> *seen, std::index_sequence<Each...>)
    -> decltype(static_cast<void>(T{AnyField{seen, Each}...})) {
  static_cast<void>(T{AnyField{seen, Each}...});
}

/// Searches for the most initialisers that `T` takes, from `Least` to `Most`.
template <class T, std::size_t Least = 1, std::size_t Most = (sizeof(T) < 512 ? sizeof(T) : 512)>
std::vector<Type> fields_of() {
  constexpr std::size_t middle = (Least + Most + 1) / 2;
  using Fields = std::make_index_sequence<middle>;
  if constexpr (!std::is_aggregate_v<T> || std::is_union_v<T> || sizeof(T) > 16384 ||
                Least > Most) {
    return {};
  } else if constexpr (!requires { detail::initialise<T>(nullptr, Fields()); }) {
    return fields_of<T, Least, middle - 1>();
  } else if constexpr (Least < Most) {
    return fields_of<T, middle, Most>();
  } else {
    std::vector<Type> seen;
    detail::initialise<T>(&seen, Fields());
    return seen;
  }
}
#pragma GCC diagnostic pop

template <class T> constexpr Type type_of() {
  if constexpr (std::is_void_v<T>) {
    return {};
  } else if constexpr (std::is_floating_point_v<T>) {
    return {sizeof(T), sizeof(T) == 4 ? "float" : "double", 1, alignof(T)};
  } else if constexpr (std::is_integral_v<T>) {
    constexpr std::string_view names[2][4] = {{"uchar", "ushort", "uint", "ulong"},
                                              {"char", "short", "int", "long"}};
    constexpr bool sign = std::is_signed_v<T> || std::is_same_v<T, char>;
    return {sizeof(T), names[sign][sizeof(T) == 8 ? 3 : sizeof(T) / 2], 1, alignof(T)};
  } else if constexpr (std::is_enum_v<T>) {
    return {sizeof(T), "enum", 1, alignof(T)};
  } else if constexpr (std::is_union_v<T> && requires(T vector) { vector.s[0]; }) {
    constexpr Type lane = type_of<std::remove_extent_t<decltype(T::s)>>();
    return {sizeof(T), lane.scalar, sizeof(T) / lane.size, alignof(T)};
  } else {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>,
                  "only scalars, OpenCL vectors and plain structs can go to a device");
    return {sizeof(T), {}, 1, alignof(T), fields_of<T>};
  }
}

/// The host copy, for as long as it may be used that way without asking the runtime.
struct HostView {
  std::atomic<std::byte *> readable = nullptr;
  std::atomic<std::byte *> writable = nullptr;
};

/// The part of a container that does not depend on the type of its elements.
class CLCL_EXPORT Container {
public:
  Container(const Container &other);
  Container(Container &&other) noexcept;
  Container &operator=(const Container &other);
  Container &operator=(Container &&other) noexcept;
  ~Container();

  std::size_t size() const { return rows_ * columns_; }
  bool empty() const { return size() == 0; }
  const Context &context() const { return context_; }

  const Distribution &distribution() const { return distribution_; }
  /// Sets the distribution. If the devices' copies differ, leaving `copy` keeps the first.
  void set_distribution(Distribution distribution);

  /// The container as the argument of a hand-written kernel. An empty one is a null pointer.
  operator Argument() const;

protected:
  Container(Type type, const Context &context);

  const std::byte *readable() const {
    std::byte *start = store_ ? store_->readable.load(std::memory_order_acquire) : nullptr;
    return start != nullptr ? start + offset_ : acquire(false);
  }
  std::byte *writable() {
    std::byte *start = store_ ? store_->writable.load(std::memory_order_acquire) : nullptr;
    return start != nullptr ? start + offset_ : acquire(true);
  }
  /// Makes this a new container with undefined elements.
  void allocate(std::size_t rows, std::size_t columns);
  /// Keeps the first rows, and leaves new ones undefined.
  void set_rows(std::size_t rows);
  void fill_from(std::size_t first, const void *value);
  /// Copies all elements in. Throws unless `count` is `size()`.
  void copy_in(const void *elements, std::size_t count);
  void share_rows(const Container &whole, std::size_t first, std::size_t count);
  void combine(Distribution distribution, const Skeleton &function);
  void combine(Distribution distribution, std::string_view function);
  static void check_index(std::size_t index, std::size_t size);

  std::size_t row_count() const { return rows_; }
  std::size_t column_count() const { return columns_; }

private:
  friend Store;
  std::byte *acquire(bool writes) const;

  Type type_;
  Context context_;
  Distribution distribution_;
  std::shared_ptr<HostView> store_; ///< A `Store`, unless there has never been an element.
  std::size_t offset_ = 0;          ///< In bytes.
  std::size_t rows_ = 0;
  std::size_t columns_ = 1;
  bool is_slice_ = false;
};

/// What vectors and matrices share. Pointers, references and iterators last until a skeleton or a
/// kernel next uses the container, or it is filled, resized, assigned or combined. Non-const access
/// counts as a write to all elements.
template <class T> class Elements : public Container {
public:
  // NOLINTBEGIN(readability-identifier-naming)
  using value_type = T;
  using size_type = std::size_t;
  using difference_type = std::ptrdiff_t;
  using reference = T &;
  using const_reference = const T &;
  using iterator = T *;
  using const_iterator = const T *;
  // NOLINTEND(readability-identifier-naming)

  T *data() { return reinterpret_cast<T *>(writable()); }
  const T *data() const { return reinterpret_cast<const T *>(readable()); }
  T *begin() { return data(); }
  T *end() { return data() + size(); }
  const T *begin() const { return data(); }
  const T *end() const { return data() + size(); }
  const T *cbegin() const { return begin(); }
  const T *cend() const { return end(); }

  /// Sets all elements where they are, in every device's copy.
  void fill(const T &value) {
    const T copy = value;
    fill_from(0, &copy);
  }

  using Container::set_distribution;
  /// Folds the devices' copies element by element with a function `T(T, T)`, then redistributes.
  void set_distribution(Distribution distribution, std::string_view function) {
    combine(std::move(distribution), function);
  }
  void set_distribution(Distribution distribution, const Zip<T(T, T)> &function) {
    combine(std::move(distribution), function);
  }

protected:
  explicit Elements(const Context &context) : Container(type_of<T>(), context) {}
  bool same_elements(const Elements &other) const {
    for (std::size_t i = 0; i < size(); ++i)
      if (!(data()[i] == other.data()[i])) return false;
    return true;
  }
};

} // namespace detail

/// A container like `std::vector`. When it outgrows its room, its slices keep the old elements.
template <class T> class Vector : public detail::Elements<T> {
public:
  Vector() : Vector(default_context()) {}
  explicit Vector(const Context &context) : detail::Elements<T>(context) {}
  explicit Vector(std::size_t size, const T &value = T(),
                  const Context &context = default_context())
      : Vector(context) {
    resize(size, value);
  }
  Vector(std::size_t size, const Context &context) : Vector(size, T(), context) {}
  explicit Vector(std::span<const T> elements, const Context &context = default_context())
      : Vector(context) {
    this->allocate(elements.size(), 1);
    this->copy_in(elements.data(), elements.size());
  }
  Vector(std::initializer_list<T> elements, const Context &context = default_context())
      : Vector(std::span(elements.begin(), elements.size()), context) {}
  template <std::input_iterator Iterator>
  Vector(Iterator first, Iterator last, const Context &context = default_context())
      : Vector(std::span<const T>(std::vector<T>(first, last)), context) {}

  T &operator[](std::size_t index) { return this->data()[index]; }
  const T &operator[](std::size_t index) const { return this->data()[index]; }
  T &at(std::size_t index) { return this->check_index(index, this->size()), (*this)[index]; }
  const T &at(std::size_t index) const {
    return this->check_index(index, this->size()), (*this)[index];
  }
  T &front() { return at(0); }
  const T &front() const { return at(0); }
  T &back() { return at(this->size() - 1); }
  const T &back() const { return at(this->size() - 1); }

  void resize(std::size_t size, const T &value = T()) {
    const T copy = value; // It may be an element.
    const std::size_t kept = this->size();
    this->set_rows(size);
    if (size > kept) this->fill_from(kept, &copy);
  }
  void push_back(const T &value) {
    const T copy = value;
    this->set_rows(this->size() + 1);
    (*this)[this->size() - 1] = copy;
  }
  void pop_back() { this->check_index(0, this->size()), this->set_rows(this->size() - 1); }
  void clear() { this->set_rows(0); }

  /// A vector that shares `count` elements with this one, wherever they are, and copies nothing.
  Vector slice(std::size_t first, std::size_t count) const {
    Vector part(this->context());
    part.share_rows(*this, first, count);
    return part;
  }

  bool operator==(const Vector &other) const {
    return this->size() == other.size() && this->same_elements(other);
  }
};

/// A two-dimensional container, stored and distributed by rows.
template <class T> class Matrix : public detail::Elements<T> {
public:
  Matrix() : Matrix(default_context()) {}
  explicit Matrix(const Context &context) : detail::Elements<T>(context) { this->allocate(0, 0); }
  Matrix(std::size_t rows, std::size_t columns, const T &value = T(),
         const Context &context = default_context())
      : Matrix(context) {
    this->allocate(rows, columns);
    this->fill(value);
  }
  Matrix(std::size_t rows, std::size_t columns, const Context &context)
      : Matrix(rows, columns, T(), context) {}
  Matrix(std::size_t rows, std::size_t columns, std::span<const T> elements,
         const Context &context = default_context())
      : Matrix(context) {
    this->allocate(rows, columns);
    this->copy_in(elements.data(), elements.size());
  }

  std::size_t rows() const { return this->row_count(); }
  std::size_t columns() const { return this->column_count(); }

  T &operator()(std::size_t row, std::size_t column) { return (*this)[row][column]; }
  const T &operator()(std::size_t row, std::size_t column) const { return (*this)[row][column]; }
  std::span<T> operator[](std::size_t row) { return {this->data() + row * columns(), columns()}; }
  std::span<const T> operator[](std::size_t row) const {
    return {this->data() + row * columns(), columns()};
  }
  T &at(std::size_t row, std::size_t column) { return check(row, column), (*this)(row, column); }
  const T &at(std::size_t row, std::size_t column) const {
    return check(row, column), (*this)(row, column);
  }

  /// A matrix that shares `count` rows with this one.
  Matrix slice(std::size_t first, std::size_t count) const {
    Matrix part(this->context());
    part.share_rows(*this, first, count);
    return part;
  }

  bool operator==(const Matrix &other) const {
    return rows() == other.rows() && columns() == other.columns() && this->same_elements(other);
  }

private:
  void check(std::size_t row, std::size_t column) const {
    this->check_index(row, rows());
    this->check_index(column, columns());
  }
};

} // namespace clcl
