#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "lib/ir/graph.h"

namespace tsonnx::ir::inference {

// A node as a rule sees it. Every output starts as a tensor of the first input's dtype.
//
// A rule need not think about unknown ranks: `shape` then guesses one, and the ranks that the rule derives from the
// guess become the outputs' likely ranks.
class Site {
 public:
  Site(Node& node, int extra_rank);

  const Node& node() const { return node_; }
  bool guessed() const { return guessed_; }
  int64_t Int(std::string_view name, int64_t fallback) const { return node_.Int(name, fallback); }
  int64_t RequiredInt(std::string_view name) const;
  std::string String(std::string_view name, std::string fallback) const { return node_.Get(name, std::move(fallback)); }
  int64_t Axis(const Dims& shape, int64_t fallback) const;  // the attribute `axis`, normalised

  bool has(size_t input) const { return node_.input(input) != nullptr; }
  const Value& input(size_t index) const;
  DType dtype(size_t index) const { return input(index).type.dtype; }
  bool has_rank(size_t index) const { return input(index).type.shape.has_value(); }
  Dims shape(size_t index);
  Dims shape(size_t index, size_t rank) const;  // of an input that must have this rank
  Dims SpatialShape(size_t index);              // of an input that must have a batch and channels
  const Dims* contents(size_t index) const;

  // What is known of the elements of an integer input. None if not even their number is.
  std::optional<Dims> Elements(size_t index) const;
  Dims Elements(size_t index, size_t count) const;  // of an input that must have this many
  Dim Element(size_t index) const { return Elements(index, 1).front(); }
  std::optional<Ints> Constants(size_t index) const;
  int64_t LikelyLength(size_t index) const;  // of a shape input whose length is not known
  // The axes in an optional input, normalised; the first `count` if it is omitted; none if they are not constant.
  std::optional<Ints> Axes(size_t index, int64_t rank, int64_t count) const;

  // Omitted inputs are skipped.
  void RequireSameDType(std::initializer_list<size_t> inputs) const;
  void RequireSameDType() const;
  void RequireDType(size_t index, DType dtype) const;
  void RequireIndices(size_t index) const;

  // Outputs that the node does not have are skipped.
  void SetShape(Dims shape, size_t output = 0);
  void SetUnknownRank(int64_t likely_rank);
  void SetDType(DType dtype, size_t output = 0);
  void SetDTypeFrom(std::string_view attribute, DType fallback);
  void SetType(Type type);
  void SetContents(Dims contents, size_t output = 0);
  void KeepContents();  // those of the first input

  // Drops what rests on a guess, and the contents that a value may not carry.
  void Finish();

 private:
  Node& node_;
  int extra_rank_;
  bool guessed_ = false;
};

// One of two sizes that must be equal: the simpler. Refuses when they provably differ.
Dim Agree(const Dim& a, const Dim& b);
Dims UnknownSizes(size_t count);
Ints FirstAxes(int64_t count);
Ints NormalizeAxes(Ints axes, int64_t rank);
Dims Join(std::initializer_list<std::span<const Dim>> parts);

using Rule = void (*)(Site&);

class Rules {
 public:
  void Add(std::initializer_list<std::string_view> ops, Rule rule);
  Rule Find(std::string_view op) const;  // null if there is none

 private:
  absl::flat_hash_map<std::string_view, Rule> rules_;
};

void AddContainerRules(Rules& rules);
void AddElementwiseRules(Rules& rules);
void AddGeneratorRules(Rules& rules);
void AddIndexingRules(Rules& rules);
void AddLayerRules(Rules& rules);
void AddProductRules(Rules& rules);
void AddReductionRules(Rules& rules);
void AddReshapingRules(Rules& rules);
void AddSpatialRules(Rules& rules);

}  // namespace tsonnx::ir::inference
