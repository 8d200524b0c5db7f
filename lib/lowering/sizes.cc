#include "lib/lowering/sizes.h"

#include <algorithm>

#include "lib/lowering/context.h"
#include "lib/lowering/ops.h"

namespace tsonnx::lowering {
namespace {

// Emits the arithmetic that computes Dims, each at most once on any path. A size is naturally a vector of one element
// and any other symbol 0-d; mixed arithmetic broadcasts, so the rank is only set at the end.
class SizeEmitter {
 public:
  explicit SizeEmitter(Context& context) : context_(context) {}

  Tensor WithRank(const Dim& dim, int rank) {
    if (const auto value = dim.known()) {
      return {context_, rank == 0 ? context_.builder().Int(*value) : context_.builder().IntList({*value})};
    }
    if (ir::Value* const* found = context_.sizes().Find({dim, rank})) return {context_, *found};
    Tensor value = Compute(dim);
    if (value.rank() == rank) return value;
    return Remember(dim, rank == 0 ? Squeeze(value, 0) : Unsqueeze(value, 0));
  }

 private:
  Tensor Compute(const Dim& dim) {
    if (dim.known()) return WithRank(dim, 0);
    ir::Require(!dim.is_unknown(), "a size that differs between the items of a list is needed as one number");
    for (const int rank : {1, 0}) {
      if (ir::Value* const* found = context_.sizes().Find({dim, rank})) return {context_, *found};
    }
    return Remember(dim, Polynomial(dim));
  }

  Tensor Remember(const Dim& dim, const Tensor& value) {
    if (value.constant() == nullptr) value.value()->contents = Dims{dim};
    context_.sizes().Add({dim, value.rank()}, value.value());
    return value;
  }

  Tensor Polynomial(const Dim& dim) {
    if (dim.constant_term() != 0) return Compute(dim - dim.constant_term()) + Dim(dim.constant_term());
    std::optional<Tensor> sum;
    for (const ir::Term& term : dim.terms()) {
      Tensor product = Factor(*term.factors.front());
      for (size_t i = 1; i < term.factors.size(); ++i) product = product * Factor(*term.factors[i]);
      if (sum && term.coefficient == -1) {
        sum = *sum - product;
        continue;
      }
      if (term.coefficient != 1) product = product * term.coefficient;
      sum = sum ? *sum + product : product;
    }
    return *sum;
  }

  Tensor Factor(const ir::Atom& atom) {
    using enum ir::Atom::Kind;
    if (atom.kind == kSymbol) return Read(atom.symbol);
    const Tensor a = Compute(atom.lhs);
    const Tensor b = Compute(atom.rhs);
    if (atom.kind == kFloorDiv) return FloorDivide(a, b);
    if (atom.kind == kMin) return Minimum(a, b);
    if (atom.kind == kMax) return Maximum(a, b);
    return Where(Eq(a, 1), b, a);
  }

  Tensor Read(const ir::Symbol& symbol) {
    Tensor source(context_, symbol.source);
    if (!symbol.axis) return source;
    const Dim dim(symbol);
    if (ir::Value* const* found = context_.sizes().Find({dim, 1})) return {context_, *found};
    Tensor size = Emit("Shape", {source}, {{"start", *symbol.axis}, {"end", *symbol.axis + 1}});
    if (symbol.offset != 0) size = size - symbol.offset;
    return Remember(dim, symbol.factor == 1 ? size : size / symbol.factor);
  }

  Context& context_;
};

}  // namespace

Dim ElementAsDim(const Tensor& tensor, ir::Bounds bounds) {
  const std::optional<Dims>& contents = tensor.value()->contents;
  if (contents && contents->size() == 1) return contents->front();
  ir::Value* source = Reshape(tensor, {}).value();
  if (source->constant) return source->constant->IntAt(0);
  // A value has one element symbol, as old as itself, however late it is asked for.
  const Dim dim(ir::Symbol{.id = source->serial, .bounds = bounds, .source = source});
  source->contents = Dims{dim};
  return dim;
}

Tensor IntTensor(Context& context, const Dim& value) { return SizeEmitter(context).WithRank(value, 0); }
Tensor IntsTensor(Context& context, const Ints& values) { return {context, context.builder().IntList(values)}; }
Tensor IntsTensor(Context& context, std::initializer_list<Dim> values) { return IntsTensor(context, Dims(values)); }

Tensor IntsTensor(Context& context, const Dims& values) {
  Tensors pieces;
  Ints constants;
  for (const Dim& value : values) {
    if (const auto known = value.known()) {
      constants.push_back(*known);
      continue;
    }
    if (!constants.empty()) pieces.push_back(IntsTensor(context, std::exchange(constants, {})));
    pieces.push_back(SizeEmitter(context).WithRank(value, 1));
  }
  if (!constants.empty() || pieces.empty()) pieces.push_back(IntsTensor(context, constants));
  return Concat(pieces, 0);
}

Tensor ShapeOf(const Tensor& x) {
  // Computing sizes from the inputs' keeps `x` free for fusion, and lets it die if only its shape is used.
  return x.has_rank() ? IntsTensor(x.context(), x.shape()) : Emit("Shape", {x});
}

Dims ToDims(const Tensor& integers) {
  const Tensor wide = Cast(integers, DType::kInt64);
  if (wide.value()->contents) return *wide.value()->contents;
  if (const ir::TensorData* data = wide.constant()) return ir::ToDims(data->ToInts());
  const std::optional<int64_t> length = wide.size(0).known();
  ir::Require(length.has_value(), "the length of a list of ints is only known at run time");
  Dims dims;
  for (int64_t i = 0; i < *length; ++i) dims.push_back(ElementAsDim(Select(wide, 0, i)));
  return dims;
}

}  // namespace tsonnx::lowering
