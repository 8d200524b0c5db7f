// The derivatives of operators that pick or repeat elements, which a model calls by taking a gradient inside its
// forward.

#include "symbolics/common/elementwise.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics::indexing_gradients {
namespace {

// ATen copies the gradient of a view into place, and so broadcasts it.
Value OfSelect(Call& call) {
  const Dims shape = call.dims("input_sizes");
  const int64_t axis = call.axis("dim", std::ssize(shape));
  const Dim index = WrapIndex(call.dim("index"), shape[axis]);
  const Tensor gradient = BroadcastTo(call.tensor("grad_output"), Spliced(shape, axis, axis + 1, {}));
  return AssumeShape(PadAxis(Unsqueeze(gradient, axis), axis, index, shape[axis] - index - 1), shape);
}

Value OfSlice(Call& call) {
  const Tensor gradient = call.tensor("grad_output");
  const Dims shape = call.dims("input_sizes");
  const int64_t axis = call.axis("dim", std::ssize(shape));
  const Tensor taken = Slice(Iota(call, shape[axis]), 0, call.dim("start"), call.dim("end"), call.dim("step"));
  return ScatterAlong(Full(call, shape, 0, gradient.dtype()), axis, taken,
                      BroadcastTo(gradient, WithSize(shape, axis, taken.size(0))));
}

// Of max, sort and topk along an axis.
Value OfChoosing(Call& call) {
  const Dims shape = call.dims("sizes");
  const bool keeps_axis = call.flag("keepdim");
  const int64_t axis = call.axis("dim", std::ssize(shape));
  const auto with_axis = [&](std::string_view name) {
    return keeps_axis ? call.tensor(name) : Unsqueeze(call.tensor(name), axis);
  };
  const Tensor indices = with_axis("indices");
  const Tensor gradient = with_axis("grad");
  return shape.empty() ? call.tensor("grad")
                       : ScatterElements(Full(call, shape, 0, gradient.dtype()), axis, indices, gradient);
}

Value OfGather(Call& call) {
  const Tensor self = call.tensor("self");
  Require(!call.flag("sparse_grad"), "sparse gradients are not supported");
  return ScatterElements(FullLike(self, 0), call.axis("dim", self), call.tensor("index"), call.tensor("grad"), "add");
}

Value OfRunningExtremum(Call& call) {
  const Tensor input = call.tensor("input");
  const int64_t axis = call.axis("dim", input);
  const Tensor indices = call.tensor("indices");
  const Tensor gradient = call.tensor("grad");
  return input.rank() == 0 ? gradient : ScatterElements(FullLike(input, 0), axis, indices, gradient, "add");
}

Value OfIndexSelect(Call& call) {
  const Dims shape = call.dims("self_sizes");
  const Tensor gradient = call.tensor("grad");
  return ScatterAlong(Full(call, shape, 0, gradient.dtype()), call.axis("dim", std::ssize(shape)),
                      Flatten(Cast(call.tensor("index"), kInt64)), gradient, "add");
}

Value OfEmbedding(Call& call) {
  Require(!call.flag("sparse", false) && !call.flag("scale_grad_by_freq"),
          "sparse or scaled gradients are not supported");
  const Tensor gradient = TensorAt(call, 0);
  const Tensor rows = Flatten(Cast(call.tensor("indices"), kInt64));
  const Tensor counted =
      Where(Unsqueeze(Eq(rows, call.dim("padding_idx")), 1), 0, Reshape(gradient, {rows.size(0), gradient.size(-1)}));
  return ScatterAlong(Full(call, {call.dim("num_weights"), gradient.size(-1)}, 0, gradient.dtype()), 0, rows, counted,
                      "add");
}

// Of Tensor.unfold, whose windows may overlap.
Value OfWindows(Call& call) {
  const Dims shape = call.dims("input_sizes");
  Require(!shape.empty(), "windows of a 0-d tensor are not supported");
  const int64_t axis = call.axis("dim", std::ssize(shape));
  const Tensor gradient = MoveAxis(call.tensor("grad_in"), -1, axis + 1);
  const Tensor places = (IotaAlong(call, gradient.size(axis), 0, 2) * call.dim("step")) + Iota(call, call.dim("size"));
  return ScatterAlong(Full(call, shape, 0, gradient.dtype()), axis, Flatten(places),
                      MergeAxes(gradient, axis, axis + 2), "add");
}

// Each element goes back to the one that it is a copy of.
Value OfPadding(Call& call) {
  const Tensor self = call.tensor("self");
  const Dims padding = call.dims("padding");
  const bool reflects = call.schema().name.starts_with("aten::reflection");
  Tensor gradient = call.tensor("grad_output");
  for (int64_t i = 0; 2 * i < std::ssize(padding); ++i) {
    const int64_t axis = self.rank() - 1 - i;
    const Dim last = self.size(axis) - 1;
    const Tensor places = Iota(call, gradient.size(axis)) - padding[2 * i];
    const Tensor sources = reflects ? last - Abs(last - Abs(places)) : Minimum(Maximum(places, 0), last);
    gradient = ScatterAlong(Full(call, WithSize(gradient.shape(), axis, last + 1), 0, gradient.dtype()), axis, sources,
                            gradient, "add");
  }
  return gradient;
}

}  // namespace

void Register(Registry& registry) {
  registry.Add("aten::select_backward", OfSelect);
  registry.Add("aten::slice_backward", OfSlice);
  registry.Add("aten::value_selecting_reduction_backward", OfChoosing);
  registry.Add("aten::gather_backward", OfGather);
  registry.Add("aten::cummaxmin_backward", OfRunningExtremum);
  registry.Add("aten::index_select_backward", OfIndexSelect);
  registry.Add(
      {"aten::reflection_pad1d_backward", "aten::reflection_pad2d_backward", "aten::reflection_pad3d_backward",
       "aten::replication_pad1d_backward", "aten::replication_pad2d_backward", "aten::replication_pad3d_backward"},
      OfPadding);
  registry.Add("aten::unfold_backward", OfWindows);
  registry.Add({"aten::embedding_backward", "aten::embedding_dense_backward"}, OfEmbedding);
}

}  // namespace tsonnx::symbolics::indexing_gradients
