#pragma once

#include <concepts>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace tsonnx::ir {

struct Value;
struct Atom;
struct Term;

// The ends of int64 stand for "unbounded".
struct Bounds {
  int64_t lower = std::numeric_limits<int64_t>::min();
  int64_t upper = std::numeric_limits<int64_t>::max();

  bool operator==(const Bounds&) const = default;
};
inline constexpr Bounds kNonNegative{.lower = 0};
inline constexpr Bounds kSizeBounds{.lower = 0, .upper = int64_t{1} << 48};

// An integer that only the running graph knows: a size of `source`, or the one element of `source`.
struct Symbol {
  int64_t id = 0;    // its identity and canonical order; from the same counter as Value::serial
  std::string name;  // the user's name for an input axis, otherwise empty
  Bounds bounds;
  Value* source = nullptr;         // valid while lowering only: a pass may delete it
  std::optional<int64_t> axis;     // none for "the element of"
  std::optional<int64_t> example;  // its value in the example inputs: for hints, never for folding
  int64_t factor = 1, offset = 0;  // the size of `source` is factor * this + offset
};

// An integer expression in canonical form: a constant plus a sum of terms. Sizes, and every TorchScript int,
// are Dims. Immutable and cheap to copy; a constant allocates nothing.
class Dim {
 public:
  Dim() = default;
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  Dim(T constant) : constant_(static_cast<int64_t>(constant)) {}
  explicit Dim(Symbol symbol);

  // "No idea", as inference may answer. Arithmetic on it gives it back and comparisons are undecided. The builder
  // replaces it with a fresh symbol in a tensor's shape, so it lasts only in the element type of a sequence or
  // optional.
  static Dim Unknown();
  bool is_unknown() const;

  std::optional<int64_t> known() const;  // the value, if constant
  const Symbol* symbol() const;          // if it is exactly one symbol
  int64_t constant_term() const { return constant_; }
  const std::vector<Term>& terms() const;

  Bounds bounds() const;
  int64_t newest_symbol() const;  // the largest id of a symbol inside, 0 if none
  int64_t complexity() const;     // atoms in the expression tree, saturating
  std::optional<int64_t> AtExample() const;
  std::string ToString() const;  // "2*batch + 1"; an unnamed symbol is "_<id>"
  size_t Hash() const;

  // The same expression, hence provably equal. `a != b` only says that this is not proven: see Equal.
  // Unknown equals nothing, not even itself.
  friend bool operator==(const Dim& a, const Dim& b);

  template <typename H>
  friend H AbslHashValue(H state, const Dim& dim) {
    return H::combine(std::move(state), dim.Hash());
  }
  template <typename Sink>
  friend void AbslStringify(Sink& sink, const Dim& dim) {
    sink.Append(dim.ToString());
  }

 private:
  friend class DimAlgebra;
  struct Sum;

  int64_t constant_ = 0;
  std::shared_ptr<const Sum> sum_;  // null for a constant
};

// What a sum of products cannot take apart.
struct Atom {
  enum class Kind : uint8_t { kSymbol, kFloorDiv, kMin, kMax, kBroadcast };

  Kind kind = Kind::kSymbol;
  Symbol symbol;  // kSymbol
  Dim lhs, rhs;   // the other kinds

  // Derived from the above.
  Bounds bounds;
  size_t hash = 0;
};

struct Term {
  int64_t coefficient = 1;
  std::vector<std::shared_ptr<const Atom>> factors;  // sorted, never empty
};

Dim operator+(const Dim& a, const Dim& b);
Dim operator-(const Dim& a, const Dim& b);
Dim operator*(const Dim& a, const Dim& b);
Dim operator-(const Dim& a);
inline Dim& operator+=(Dim& a, const Dim& b) { return a = a + b; }
inline Dim& operator-=(Dim& a, const Dim& b) { return a = a - b; }
inline Dim& operator*=(Dim& a, const Dim& b) { return a = a * b; }

// Python's signs. The divisor is taken to be non-zero, so n*m // m is n; a constant zero is refused.
Dim FloorDiv(const Dim& a, const Dim& b);
Dim CeilDiv(const Dim& a, const Dim& b);
Dim Mod(const Dim& a, const Dim& b);

Dim Min(const Dim& a, const Dim& b);
Dim Max(const Dim& a, const Dim& b);

// The size that two sizes broadcast to, given that they do. Refuses, naming both, when they provably do not.
Dim Broadcast(const Dim& a, const Dim& b);

enum class Truth : uint8_t { kNo, kYes, kUnknown };

constexpr bool Provably(Truth truth) { return truth == Truth::kYes; }
constexpr bool Possibly(Truth truth) { return truth != Truth::kNo; }
constexpr Truth operator!(Truth truth) {
  if (truth == Truth::kUnknown) return truth;
  return truth == Truth::kYes ? Truth::kNo : Truth::kYes;
}

Truth Equal(const Dim& a, const Dim& b);
Truth Less(const Dim& a, const Dim& b);
inline Truth NotEqual(const Dim& a, const Dim& b) { return !Equal(a, b); }
inline Truth Greater(const Dim& a, const Dim& b) { return Less(b, a); }
inline Truth LessOrEqual(const Dim& a, const Dim& b) { return !Less(b, a); }
inline Truth GreaterOrEqual(const Dim& a, const Dim& b) { return !Less(a, b); }

}  // namespace tsonnx::ir
