// SplitToSequence(x)  =>  a Loop that appends each piece, for the dtypes that ONNX Runtime does not split.

#include "lib/target/support.h"
#include "passes/common/patterns.h"
#include "passes/workarounds/rules.h"

namespace tsonnx::passes {

Replacement SplitInLoop(const Site& site) {
  const ir::Node& node = site.node;
  if (node.op != "SplitToSequence" || site.support()->runs.contains(site.input(0).dtype())) return std::nullopt;
  const Expr x = site.input(0);
  const Expr first = x.IntList({0});
  const int64_t axis = node.Int("axis", 0);
  const Expr size = Size(x, axis);
  const Expr lengths = site.has(1) ? site.input(1) : first.Like(1);
  const bool even = HasRank(lengths.value, 0);
  const Expr count = even ? (size + lengths - 1) / lengths : Size(lengths, 0);
  const Expr ends =
      even ? (Iota(Op("Squeeze", {count, first})) + 1) * lengths : Op("CumSum", {lengths, lengths.Like(0)});
  const Expr starts = ends - lengths;
  const Expr empty{x.builder,
                   site.builder.EmitTyped("SequenceEmpty", {}, {{"dtype", x.dtype()}}, {node.output()->type})[0]};
  return With(Fold(Op("Squeeze", {count, first}), empty, [&](Expr index, Expr pieces) {
    const Expr place = Op("Unsqueeze", {index, first});
    const Expr piece = Slice(x, axis, Op("Gather", {starts, place}), Op("Gather", {ends, place}));
    const bool drops_axis = !site.has(1) && node.Int("keepdims", 1) == 0;
    return Op("SequenceInsert", {pieces, drops_axis ? Op("Squeeze", {piece, x.IntList({axis})}) : piece});
  }));
}

}  // namespace tsonnx::passes
