// Views that cut one axis into pieces.

#include <algorithm>
#include <functional>
#include <utility>

#include "lib/lowering/environment.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/view_rules.h"

namespace tsonnx::symbolics::splitting {
namespace {

struct Cuts {
  int64_t axis = 0;
  Dim count;
  std::function<ir::SliceRange(const Dim& piece)> range;
  std::function<Tensor()> lengths;  // of all pieces; needed where the count may be known only at run time
  bool drops_axis = false;
  Dim surplus = 0;  // of `count` over the true number of pieces, where it was taken from the program
};
using CutRule = std::function<Cuts(Call&)>;

int64_t CutAxis(Call& call) {
  const int64_t rank = call.tensor("self").rank();
  RaiseUnless(rank > 0, "a 0-d tensor cannot be split");
  return call.axis("dim", rank);
}

// A program that unpacks the pieces raises unless it gets as many as it names.
Dim CountOrUnpacked(Call& call, const Dim& count) {
  const std::optional<int64_t> unpacked = call.unpacked_count();
  return unpacked && !count.known() ? Dim(*unpacked) : count;
}

// Pieces of one length, but for the last, which has what is left.
Cuts EqualPieces(Call& call, int64_t axis, const Dim& length, const Dim& expected_count) {
  const Dim size = call.tensor("self").size(axis);
  const Dim count = CountOrUnpacked(call, expected_count);
  const auto range = [=](const Dim& piece) {
    return ir::SliceRange{.start = piece * length,
                          .length = piece == count - 1 ? Max(size - piece * length, 0) : length};
  };
  const auto lengths = [=, &call] {
    const Tensor full = IntTensor(call, length);
    return Minimum(full, IntTensor(call, size) - Iota(call, count) * full);
  };
  return {.axis = axis, .count = count, .range = range, .lengths = lengths, .surplus = count - expected_count};
}

Cuts ListedPieces(int64_t axis, std::vector<ir::SliceRange> ranges) {
  const Dim count = ranges.size();
  return {.axis = axis, .count = count, .range = [ranges = std::move(ranges)](const Dim& piece) {
            return ranges[piece.constant_term()];
          }};
}

Cuts ByLength(Call& call) {
  const int64_t axis = CutAxis(call);
  const Dim size = call.tensor("self").size(axis);
  RaiseUnless(Possibly(GreaterOrEqual(call.dim("split_size"), Min(size, 1))), "the split size must be positive");
  const Dim length = Max(call.dim("split_size"), 0);
  return EqualPieces(call, axis, length, Max(CeilDiv(size, Max(length, 1)), 1));
}

Cuts ByLengths(Call& call) {
  const int64_t axis = CutAxis(call);
  const std::string_view name = call.has("split_size") ? "split_size" : "split_sizes";
  const auto* sequence = call.value(name).get_if<Sequence>();
  const Dim count = sequence ? CountOrUnpacked(call, sequence->items.size(0)) : 0;
  if (!count.known()) return {.axis = axis, .count = count, .lengths = [items = sequence->items] { return items; }};
  const Dims lengths = sequence ? ToDims(Reshape(sequence->items, {count})) : call.dims(name);
  std::vector<ir::SliceRange> ranges;
  Dim total = 0;
  for (const Dim& length : lengths) {
    RaiseUnless(Possibly(GreaterOrEqual(length, 0)), "a split size cannot be negative");
    ranges.push_back({.start = total, .length = length});
    total += length;
  }
  const Dim size = call.tensor("self").size(axis);
  RaiseUnless(Possibly(Equal(total, size)), "the split sizes sum to ", total, ", but the axis has size ", size);
  return ListedPieces(axis, std::move(ranges));
}

// A short axis gives fewer chunks than were asked for, though an empty one gives them all.
Cuts IntoChunks(Call& call) {
  const int64_t axis = CutAxis(call);
  const Dim size = call.tensor("self").size(axis);
  const Dim chunks = call.dim("chunks");
  RaiseUnless(Possibly(Greater(chunks, 0)), "the number of chunks must be positive");
  const Dim length = CeilDiv(size, chunks);
  const bool takes_all = !size.known() && chunks == call.unpacked_count().value_or(-1);
  if (takes_all || chunks == 1 || length * chunks == size || Provably(Greater(size, (chunks - 1) * (chunks - 1)))) {
    return EqualPieces(call, axis, length, chunks);
  }
  return EqualPieces(call, axis, length, CeilDiv(size, Max(length, 1)) + chunks * (1 - Min(size, 1)));
}

Cuts Unbound(Call& call) {
  const int64_t axis = CutAxis(call);
  Cuts cuts = EqualPieces(call, axis, 1, call.tensor("self").size(axis));
  cuts.range = [](const Dim& piece) { return ir::SliceRange{.start = piece, .length = 1}; };
  cuts.drops_axis = true;
  return cuts;
}

// The first pieces are one longer than the rest.
Cuts IntoSections(Call& call, int64_t axis, const Dim& sections) {
  RaiseUnless(Possibly(Greater(sections, 0)), "the number of sections must be positive");
  const Dim count = CountOrUnpacked(call, Max(sections, 1));
  const Dim size = call.tensor("self").size(axis);
  const Dim length = FloorDiv(size, count);
  const Dim longer = Mod(size, count);
  const auto start = [=](const Dim& piece) { return piece == count ? size : piece * length + Min(piece, longer); };
  const auto range = [=](const Dim& piece) {
    return ir::SliceRange{.start = start(piece), .length = start(piece + 1) - start(piece)};
  };
  const auto lengths = [=, &call] {
    return Cast(Iota(call, count) < IntTensor(call, longer), kInt64) + IntTensor(call, length);
  };
  return {.axis = axis, .count = count, .range = range, .lengths = lengths, .surplus = count - Max(sections, 1)};
}

// Indices that do not rise give pieces that overlap.
Cuts AtIndices(Call& call, int64_t axis, Dims indices) {
  const Dim size = call.tensor("self").size(axis);
  indices.insert(indices.begin(), 0);
  indices.emplace_back(kEnd);
  std::vector<ir::SliceRange> ranges;
  for (size_t i = 1; i < indices.size(); ++i) ranges.push_back(ir::ResolveSlice(size, indices[i - 1], indices[i], 1));
  return ListedPieces(axis, std::move(ranges));
}

Cuts AtSectionsOrIndices(Call& call, int64_t axis) {
  if (call.has("sections")) return IntoSections(call, axis, call.dim("sections"));
  if (call.has("indices")) return AtIndices(call, axis, call.dims("indices"));
  const Tensor given = call.tensor("tensor_indices_or_sections");
  if (given.rank() == 0) return IntoSections(call, axis, Scalar::Of(given).ToDim());
  return AtIndices(call, axis, ToDims(Reshape(given, {CountOrUnpacked(call, given.size(0) + 1) - 1})));
}

Cuts TensorSplit(Call& call) { return AtSectionsOrIndices(call, CutAxis(call)); }

// hsplit, vsplit and dsplit. The first cuts the only axis of a vector.
CutRule SplitAlong(int64_t preferred, int64_t least_rank) {
  return [=](Call& call) {
    const Tensor self = call.tensor("self");
    RaiseUnless(self.rank() >= least_rank, "expected a tensor with at least ", least_rank, " axes");
    const int64_t axis = std::min(preferred, self.rank() - 1);
    Cuts cuts = AtSectionsOrIndices(call, axis);
    RaiseUnless(!call.has("sections") || Possibly(Equal(Mod(self.size(axis), cuts.count), 0)), "the size ",
                self.size(axis), " is not divisible by ", cuts.count);
    return cuts;
  };
}

// A trace unpacks as many pieces as the example gave. At any other number the lengths do not add up, and Split fails.
Tensors SplitOrFail(const Tensor& x, const Cuts& cuts, const Dims& lengths) {
  Dims checked = lengths;
  if (!cuts.drops_axis) checked.back() += cuts.surplus;
  Tensors pieces = EmitMany(lengths.size(), "Split", {x, IntsTensor(x.context(), checked)}, {{"axis", cuts.axis}});
  Dims shape = x.shape();
  for (size_t i = 0; i < pieces.size(); ++i) {
    shape[cuts.axis] = lengths[i];
    pieces[i] = cuts.drops_axis ? Squeeze(pieces[i], cuts.axis) : AssumeShape(pieces[i], shape);
  }
  return pieces;
}

Tensors Pieces(const Tensor& x, const Cuts& cuts, int64_t count) {
  std::vector<ir::SliceRange> ranges;
  Dims lengths;
  bool consecutive = true;
  Dim end = 0;
  for (int64_t piece = 0; piece < count; ++piece) {
    const auto& [start, length] = ranges.emplace_back(cuts.range(piece));
    consecutive = consecutive && start == end;
    end = start + length;
    lengths.push_back(length);
  }
  if (cuts.surplus != 0 && count > 0) return SplitOrFail(x, cuts, lengths);
  if (consecutive && count > 1 && !cuts.drops_axis) return Split(x, cuts.axis, lengths);
  Tensors pieces;
  for (const auto& [start, length] : ranges) {
    pieces.push_back(cuts.drops_axis ? Select(x, cuts.axis, start) : Narrow(x, cuts.axis, start, length));
  }
  return pieces;
}

Symbolic Cut(CutRule rule) {
  return [rule = std::move(rule)](Call& call) -> Value {
    const Tensor self = call.tensor("self");
    const Cuts cuts = rule(call);
    if (const std::optional<int64_t> count = cuts.count.known()) return Pieces(self, cuts, *count);
    const Tensor items = cuts.drops_axis ? Emit("SplitToSequence", {self}, {{"axis", cuts.axis}, {"keepdims", 0}})
                                         : Emit("SplitToSequence", {self, cuts.lengths()}, {{"axis", cuts.axis}});
    return Sequence{.items = items, .of_numbers = false};
  };
}

ViewRules Cutting(const CutRule& rule) {
  return {
      .write_back =
          [rule](Call& call, const Tensor& updated, size_t piece) {
            const Cuts cuts = rule(call);
            return ReplaceRange(call.tensor("self"), cuts.axis, cuts.range(piece).start,
                                cuts.drops_axis ? Unsqueeze(updated, cuts.axis) : updated);
          },
      .layout =
          [rule](Call& call, Layout layout, const Tensor&, size_t piece) {
            const Cuts cuts = rule(call);
            layout.offset += layout.strides[cuts.axis] * cuts.range(piece).start;
            if (cuts.drops_axis) layout.strides.erase(layout.strides.begin() + cuts.axis);
            return layout;
          },
      .read_piece =
          [rule](Call& call, size_t piece) {
            const Cuts cuts = rule(call);
            const auto [start, length] = cuts.range(piece);
            const Tensor self = call.tensor("self");
            return cuts.drops_axis ? Select(self, cuts.axis, start) : Narrow(self, cuts.axis, start, length);
          },
  };
}

}  // namespace

void Register(Registry& registry) {
  const auto add = [&](Keys keys, const CutRule& rule) { registry.Add(keys, Cut(rule)).AsView(Cutting(rule)); };
  add({"aten::chunk", "aten::unsafe_chunk"}, IntoChunks);
  add({"aten::tensor_split.sections", "aten::tensor_split.indices", "aten::tensor_split.tensor_indices_or_sections"},
      TensorSplit);
  add({"aten::hsplit.int", "aten::hsplit.array"}, SplitAlong(1, 1));
  add({"aten::vsplit.int", "aten::vsplit.array"}, SplitAlong(0, 2));
  add({"aten::dsplit.int", "aten::dsplit.array"}, SplitAlong(2, 3));
  AddViewAndCopy(registry, {"aten::split.Tensor", "aten::unsafe_split.Tensor"}, {"aten::split_copy.Tensor"},
                 Cut(ByLength), Cutting(ByLength));
  AddViewAndCopy(registry,
                 {"aten::split", "aten::split.sizes", "aten::split_with_sizes", "aten::unsafe_split_with_sizes"},
                 {"aten::split_with_sizes_copy"}, Cut(ByLengths), Cutting(ByLengths));
  AddViewAndCopy(registry, {"aten::unbind.int"}, {"aten::unbind_copy.int"}, Cut(Unbound), Cutting(Unbound));
}

}  // namespace tsonnx::symbolics::splitting
