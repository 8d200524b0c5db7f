#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/ir/graph.h"
#include "lib/lowering/signature.h"

namespace tsonnx::conditions {

// A boolean value of a graph that is being lowered, as far as the size algebra can see into it.
class Condition {
 public:
  using Box = std::map<std::string, ir::Bounds>;  // a range for some symbols, by what a Dim prints for them

  static Condition Of(const ir::Value& value, const lowering::Sizes& sizes);  // at which it can be computed
  static Condition IsZero(const ir::Dim& dim, const lowering::Sizes& sizes);
  static Condition Unknown() { return {}; }
  Condition operator!() const;

  // Whether the sizes of the inputs decide it, and which.
  bool follows_sizes() const { return follows_sizes_; }
  const std::set<std::string>& axes() const { return axes_; }
  const Box& symbols() const { return symbols_; }  // all that it mentions, with their whole ranges

  std::optional<bool> At(const lowering::Sizes& sizes) const;
  ir::Truth Within(const Box& box, const lowering::Sizes& other_sizes) const;

  // What follows from one other condition alone, by their forms.
  ir::Truth Given(const Condition& fact) const;

  // Values of an axis near which it may flip.
  std::vector<int64_t> Thresholds() const;

 private:
  enum class Kind : uint8_t { kOpaque, kNegative, kZero, kNot, kAnd, kOr };

  static Condition About(Kind kind, const ir::Dim& dim, const lowering::Sizes& sizes);
  static Condition Joining(Kind kind, std::vector<Condition> parts);
  template <typename Leaf>
  ir::Truth Combine(const Leaf& leaf) const;
  ir::Truth GivenLeaf(const Condition& fact, bool holds) const;

  Kind kind_ = Kind::kOpaque;
  const ir::Value* value_ = nullptr;  // of an opaque one, if anything is known
  ir::Dim dim_;
  std::vector<Condition> parts_;
  bool follows_sizes_ = false;
  std::set<std::string> axes_;
  Box symbols_;
};

}  // namespace tsonnx::conditions
