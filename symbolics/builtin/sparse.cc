#include "symbolics/builtin/sparse.h"

#include <absl/container/flat_hash_set.h>

#include "lib/lowering/sparse_tensor.h"
#include "symbolics/common/elementwise.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/real_math.h"
#include "symbolics/common/reduce.h"

namespace tsonnx::symbolics {
namespace {

SparseTensor SparseAt(Call& call, size_t position) {
  Require(SparseTensor::Is(call.value(position)), "argument ", position, " must be a sparse tensor");
  return SparseTensor::Of(call.value(position));
}

Tensor Coordinates(const SparseTensor& a, int64_t axis) { return Select(a.indices, 0, axis); }

Tensor FlatPositions(const SparseTensor& a) {
  return Sum(a.indices * Unsqueeze(IntsTensor(a.values.context(), ir::ContiguousStrides(a.shape)), 1), {0});
}

Tensor ToDense(const SparseTensor& a) {
  const Tensor zeros = Full(a.values.context(), {ir::Product(a.shape)}, 0, a.values.dtype());
  return Reshape(ScatterElements(zeros, 0, FlatPositions(a), a.values, "add"), a.shape);
}

Tensor DenseAt(Call& call, size_t position) {
  return SparseTensor::Is(call.value(position)) ? ToDense(SparseAt(call, position)) : TensorAt(call, position);
}

SparseTensor FromDense(const Tensor& x) {
  const Tensor coordinates = NonZeroCoordinates(x);
  return {coordinates, Emit("GatherND", {x, Transpose(coordinates, 0, 1)}), x.shape()};
}

SparseTensor WithAxesSwapped(SparseTensor a, int64_t first, int64_t second) {
  Ints order = AxisRange(0, std::ssize(a.shape));
  std::swap(order[first], order[second]);
  std::swap(a.shape[first], a.shape[second]);
  return {Gather(a.indices, 0, IntsTensor(a.values.context(), order)), a.values, a.shape};
}

// Each element takes a row of `x`, and adds it to one of the result.
Tensor SparseTimesDense(const SparseTensor& a, const Tensor& x) {
  Require(a.shape.size() == 2 && x.rank() <= 2, "only a sparse matrix times a matrix or a vector is supported");
  const Tensor terms = Gather(x, 0, Coordinates(a, 1)) * AlongAxis(a.values, 0, x.rank());
  return ScatterAlong(Full(x.context(), WithSize(x.shape(), 0, a.shape[0]), 0, x.dtype()), 0, Coordinates(a, 0), terms,
                      "add");
}

// Of the arguments at `first` and after it. That of two sparse matrices goes by way of a dense one.
Value SparseProduct(Call& call, size_t first) {
  if (!SparseTensor::Is(call.value(first))) {
    const Tensor x = TensorAt(call, first);
    return Transpose(SparseTimesDense(WithAxesSwapped(SparseAt(call, first + 1), 0, 1), Transpose(x, 0, -1)), 0, -1);
  }
  const Tensor product = SparseTimesDense(SparseAt(call, first), DenseAt(call, first + 1));
  return SparseTensor::Is(call.value(first + 1)) ? Value(FromDense(product)) : product;
}

Value SparseAddProduct(Call& call) {
  const Tensor product = SparseProduct(call, 1).as<Tensor>() * call.scalar("alpha");
  const Tensor self = call.tensor("self");
  return call.scalar("beta").Is(0) ? product : product + (self * call.scalar("beta"));
}

Value SparseAdd(Call& call, double sign) {
  const auto term = [&](const Tensor& x) { return x * call.scalar("alpha") * sign; };
  if (!SparseTensor::Is(call.value(0))) return call.tensor("self") + term(DenseAt(call, 1));
  const SparseTensor a = SparseAt(call, 0);
  const SparseTensor b = SparseAt(call, 1);
  return SparseTensor{Concat({a.indices, b.indices}, 1), Concat({a.values, term(b.values)}, 0), a.shape};
}

Value SparseScale(Call& call, std::string_view op) {
  const size_t own = op == "Div" || SparseTensor::Is(call.value(0)) ? 0 : 1;
  const SparseTensor a = SparseAt(call, own);
  Require(IsFloating(a.values.dtype()), "only a floating sparse tensor can be scaled");
  if (const auto* number = call.value(1 - own).get_if<Scalar>())
    return SparseTensor{a.indices, Binary(op, a.values, *number), a.shape};
  const Tensor other = DenseAt(call, 1 - own);
  Require(other.rank() <= std::ssize(a.shape) && (other.rank() == 0 || other.dtype() == a.values.dtype()),
          "a sparse tensor cannot be broadcast or promoted");
  Tensor positions = FullLike(Coordinates(a, 0), 0);
  for (int64_t axis = -other.rank(); axis < 0; ++axis) {
    positions = (positions * other.size(axis)) + Minimum(Coordinates(a, axis), other.size(axis) - 1);
  }
  return SparseTensor{a.indices, Binary(op, a.values, Cast(Gather(Flatten(other), 0, positions), a.values.dtype())),
                      a.shape};
}

Value SparseSum(Call& call) {
  const SparseTensor a = SparseAt(call, 0);
  const Tensor values = ToAccumulate(call, a.values);
  const Ints summed = call.has("dim") ? call.integers("dim") : Ints{};
  Ints kept;
  Dims shape;
  for (int64_t axis = 0; !summed.empty() && axis < std::ssize(a.shape); ++axis) {
    if (std::ranges::count(summed, axis) + std::ranges::count(summed, axis - std::ssize(a.shape)) > 0) continue;
    kept.push_back(axis);
    shape.push_back(a.shape[axis]);
  }
  return kept.empty() ? Value(Sum(values, {0}))
                      : SparseTensor{Gather(a.indices, 0, IntsTensor(call, kept)), values, shape};
}

Value SparseTranspose(Call& call) {
  const SparseTensor a = SparseAt(call, 0);
  const int64_t rank = std::ssize(a.shape);
  return call.has("dim0") ? WithAxesSwapped(a, call.axis("dim0", rank), call.axis("dim1", rank))
                          : WithAxesSwapped(a, 0, rank - 1);
}

// In order, and each place once.
Value Coalesce(Call& call) {
  const SparseTensor a = SparseAt(call, 0);
  const Tensors unique = EmitMany(3, "Unique", {FlatPositions(a)});
  return SparseTensor{
      Gather(a.indices, 1, unique[1]),
      ScatterElements(Full(call, {unique[1].size(0)}, 0, a.values.dtype()), 0, unique[2], a.values, "add"), a.shape};
}

// For a function that leaves 0 as it is.
Symbolic OnValues(UnaryFunction function) {
  return [function = std::move(function)](Call& call) -> Value {
    const SparseTensor a = SparseTensor::Of(Coalesce(call));
    return SparseTensor{a.indices, function(a.values), a.shape};
  };
}

Value SparsePower(Call& call) {
  const Scalar exponent = call.scalar("exponent");
  Require(exponent.known().value_or(0) > 0 && IsFloating(SparseAt(call, 0).values.dtype()),
          "only a floating sparse tensor can be raised, and only to a constant positive power");
  return OnValues([&](const Tensor& x) { return Pow(x, exponent); })(call);
}

// Over the elements that are there; the others count as -inf.
Value SparseSoftmax(Call& call) {
  call.ignore({"half_to_float"});
  const SparseTensor a = SparseTensor::Of(Coalesce(call));
  Require(a.shape.size() == 2, "only a sparse matrix is supported");
  const Tensor values = call.has("dtype") ? Cast(a.values, call.dtype("dtype")) : a.values;
  const int64_t kept = 1 - call.axis("dim", 2);
  const Tensor lanes = Coordinates(a, kept);
  const auto of_its_lane = [&](const Tensor& x, std::string_view reduction, double start) {
    return Gather(ScatterElements(Full(call, {a.shape[kept]}, start, x.dtype()), 0, lanes, x, reduction), 0, lanes);
  };
  const Tensor powers = Exp(Widened(values) - of_its_lane(Widened(values), "max", -kInfinity));
  return SparseTensor{a.indices, Cast(powers / of_its_lane(powers, "add", 0), values.dtype()), a.shape};
}

Value FromCoordinates(Call& call) {
  call.ignore({"is_coalesced", "sparse_dim", "dense_dim", "layout"});
  const Tensor indices = call.tensor("indices");
  const Tensor values =
      Cast(call.tensor("values"), call.optional_dtype("dtype").value_or(call.tensor("values").dtype()));
  Require(values.rank() == 1, "a sparse tensor must be sparse along all its axes");
  return SparseTensor{indices, values,
                      call.has("size") ? call.dims("size") : ToDims(Reduce("ReduceMax", indices, {1}) + 1)};
}

Value ToSparse(Call& call) { return SparseTensor::Is(call.value(0)) ? call.value(0) : FromDense(call.tensor("self")); }

const absl::flat_hash_map<std::string_view, Symbolic>& SparseForms() {
  const Symbolic product = [](Call& call) { return SparseProduct(call, 0); };
  const Symbolic size = [](Call& call) {
    const Dims shape = SparseAt(call, 0).shape;
    return call.has("dim") ? Value(shape[call.axis("dim", std::ssize(shape))]) : shape;
  };
  static const absl::flat_hash_map<std::string_view, Symbolic> kForms = {
      {"aten::mm", product},
      {"aten::mv", product},
      {"aten::matmul", product},
      {"aten::addmm", SparseAddProduct},
      {"aten::add.Tensor", [](Call& call) { return SparseAdd(call, 1); }},
      {"aten::sub.Tensor", [](Call& call) { return SparseAdd(call, -1); }},
      {"aten::mul.Tensor", [](Call& call) { return SparseScale(call, "Mul"); }},
      {"aten::mul.Scalar", [](Call& call) { return SparseScale(call, "Mul"); }},
      {"aten::div.Tensor", [](Call& call) { return SparseScale(call, "Div"); }},
      {"aten::div.Scalar", [](Call& call) { return SparseScale(call, "Div"); }},
      {"aten::sum", SparseSum},
      {"aten::sum.dim_IntList", SparseSum},
      {"aten::t", SparseTranspose},
      {"aten::transpose.int", SparseTranspose},
      {"aten::to_dense", [](Call& call) { return DenseAt(call, 0); }},
      {"aten::detach", [](Call& call) { return call.value(0); }},
      {"aten::clone", [](Call& call) { return call.value(0); }},
      {"aten::neg", OnValues([](const Tensor& x) { return -x; })},
      {"aten::abs", OnValues(Abs)},
      {"aten::relu", OnValues(Relu)},
      {"aten::pow.Tensor_Scalar", SparsePower},
      {"aten::sqrt", OnValues(Sqrt)},
      {"aten::size", size},
      {"aten::size.int", size},
      {"aten::sym_size.int", size},
  };
  return kForms;
}

}  // namespace

void ExtendToSparse(Registry& registry) {
  registry
      .Add({"aten::sparse_coo_tensor.indices", "aten::sparse_coo_tensor.indices_size",
            "aten::_sparse_coo_tensor_unsafe", "aten::_sparse_coo_tensor_with_dims_and_tensors"},
           FromCoordinates)
      .MayAlias();
  registry.Add({"aten::to_sparse", "aten::_to_sparse", "aten::to_sparse_csr", "aten::_to_sparse_csr"}, ToSparse);
  registry.Add({"aten::_sparse_mm", "aten::_sparse_sparse_matmul"}, [](Call& call) { return SparseProduct(call, 0); });
  registry.Add("aten::_sparse_addmm", SparseAddProduct);
  registry.Add({"aten::_sparse_sum", "aten::_sparse_sum.dim"}, SparseSum);
  registry.Add({"aten::_sparse_softmax.int", "aten::_sparse_softmax"}, SparseSoftmax);
  registry.Add({"aten::coalesce", "aten::_coalesce"}, Coalesce).MayAlias();
  registry.Add("aten::indices", [](Call& call) { return SparseTensor::Of(Coalesce(call)).indices; }).MayAlias();
  registry.Add("aten::values", [](Call& call) { return SparseTensor::Of(Coalesce(call)).values; }).MayAlias();

  absl::flat_hash_set<Registration*> entries;  // several keys may share one
  for (const auto& [key, form] : SparseForms()) entries.insert(registry.Edit(key));
  for (Registration* entry : entries) {
    entry->symbolic = [dense = std::move(entry->symbolic)](Call& call) {
      if (std::ranges::none_of(call.arguments(), SparseTensor::Is)) return dense(call);
      const auto form = SparseForms().find(call.schema().key());
      if (form == SparseForms().end()) RefuseWithHint("it takes no sparse tensor", "call to_dense() first");
      return form->second(call);
    };
  }
}

}  // namespace tsonnx::symbolics
