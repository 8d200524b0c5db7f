#include "symbolics/common/recurrence.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <span>
#include <string>
#include <utility>

#include "symbolics/common/linear.h"
#include "symbolics/common/movement.h"
#include "symbolics/common/packing.h"
#include "symbolics/common/quantization.h"
#include "symbolics/common/training.h"

namespace tsonnx::symbolics {
namespace {

struct NativeForm {
  std::string_view op;
  Ints gate_order;  // ONNX's gates, by their places in PyTorch
};

NativeForm NativeFormOf(CellKind kind) {
  if (kind == CellKind::kLstm) return {"LSTM", {0, 3, 1, 2}};
  if (kind == CellKind::kGru) return {"GRU", {1, 0, 2}};
  return {"RNN", {0}};
}

Tensors Gates(const Tensor& x, int64_t axis, size_t count) {
  return Split(x, axis, Dims(count, FloorDiv(x.size(axis), count)));
}

// ONNX Runtime has no float64 kernel for the native operators.
bool HasNativeForm(const Cell& cell) {
  const Tensor& weight = cell.hidden.weight;
  return !cell.projection && weight.is_plain() && weight.dtype() != kFloat64 && weight.size(1).known();
}

// Whether the tensor is made of zeros, as the default state is. A weight never counts: it may become an input.
bool IsZeros(const ir::Value& value) {
  const auto all_zero = [](const ir::TensorData& data) {
    return std::ranges::all_of(data.bytes(), [](std::byte byte) { return byte == std::byte{0}; });
  };
  if (value.constant) return value.name.empty() && all_zero(*value.constant);
  const ir::Node* node = value.producer;
  if (node == nullptr) return false;
  if (node->op == "ConstantOfShape") {
    const auto* fill = node->Find<ir::TensorData>("value");
    return fill == nullptr || all_zero(*fill);
  }
  return (node->op == "Expand" || node->op == "Slice" || node->op == "Gather") && IsZeros(*node->inputs.front());
}

// A layer's work: `x` is [steps, batch, features], and each part of the state is [directions, batch, size].
struct Layer {
  std::span<const Cell> directions;
  Tensor x;
  Tensors state;
  const Packing* packing;  // null if every sequence has every step
};

// Each way to run a layer gives its output [steps, batch, directions * size], then its final state.
Tensors RunNatively(const Layer& layer) {
  const Cell& first = layer.directions.front();
  const NativeForm form = NativeFormOf(first.kind);
  const auto reordered = [&](const Tensor& parameter) {
    const Tensors gates = Gates(parameter, 0, form.gate_order.size());
    Tensors ordered;
    for (const int64_t place : form.gate_order) ordered.push_back(gates[place]);
    return Concat(ordered, 0);
  };
  Tensors input_weights;
  Tensors hidden_weights;
  Tensors biases;
  for (const Cell& cell : layer.directions) {
    input_weights.push_back(reordered(cell.input.weight));
    hidden_weights.push_back(reordered(cell.hidden.weight));
    if (cell.input.bias && cell.hidden.bias) {
      biases.push_back(Concat({reordered(*cell.input.bias), reordered(*cell.hidden.bias)}, 0));
    }
  }
  std::vector<Input> inputs = {layer.x, Stack(input_weights, 0), Stack(hidden_weights, 0), std::nullopt, std::nullopt};
  if (!biases.empty()) inputs[3] = Stack(biases, 0);
  if (layer.packing != nullptr) inputs[4] = Cast(layer.packing->lengths, kInt32);
  for (const Tensor& part : layer.state)
    inputs.emplace_back(IsZeros(*part.value()) ? std::nullopt : std::optional(part));

  const Dim size = first.hidden.weight.size(1);
  const size_t directions = layer.directions.size();
  ir::Attributes attributes = {{"hidden_size", size.constant_term()}};
  if (directions == 2) attributes.emplace_back("direction", "bidirectional");
  if (first.kind == CellKind::kGru) attributes.emplace_back("linear_before_reset", 1);
  if (first.kind == CellKind::kRelu)
    attributes.emplace_back("activations", std::vector<std::string>(directions, "Relu"));

  Tensors results = EmitMany(1 + layer.state.size(), form.op, inputs, std::move(attributes));
  Tensor& output = results.front();  // [steps, directions, batch, size]
  output = directions == 1 ? Squeeze(output, 1)
                           : Reshape(Transpose(output, 1, 2), {layer.x.size(0), layer.x.size(1), size * 2});
  return results;
}

// The state of an LSTM passes through a step unchanged where one more feature of the input is 1.
Cell WithHoldingFeature(Cell cell) {
  const double saturating = std::min(1e30, ir::Highest(cell.input.weight.dtype()) / 2);
  const Tensor& weight = cell.input.weight;
  const std::array gates = {-saturating, saturating, 0.0, 0.0};  // input, forget, cell and output
  const Tensor column =
      Expand(Unsqueeze(RealsTensor(weight.context(), gates, weight.dtype()), 1), {4, cell.hidden.weight.size(1)});
  cell.input.weight = Concat({weight, Reshape(column, {weight.size(0), 1})}, 1);
  return cell;
}

// One direction of packed sequences, by an operator that runs forwards through the padding too.
Tensors RunOverPadding(const Layer& layer, size_t direction) {
  const Packing& packing = *layer.packing;
  const Tensor present = Unsqueeze(packing.present, 2);
  const Tensor steps = IotaAlong(layer.x.context(), layer.x.size(0), 0, 3);
  const Tensor last = AlongAxis(packing.lengths, 1, 3) - 1;
  const auto in_order = [&](const Tensor& x) {
    return direction == 0 ? x : GatherElements(x, 0, BroadcastTo(Where(present, last - steps, steps), x.shape()));
  };
  Cell cell = layer.directions[direction];
  Tensor x = Where(present, in_order(layer.x), 0);
  if (cell.kind == CellKind::kLstm) {
    cell = WithHoldingFeature(cell);
    x = Concat({x, Cast(!present, x.dtype())}, 2);
  }
  Tensors state;
  for (const Tensor& part : layer.state) state.push_back(Narrow(part, 0, direction, 1));
  Tensors results = RunNatively({.directions = {&cell, 1}, .x = x, .state = state, .packing = nullptr});
  results[1] = GatherElements(results[0], 0, BroadcastTo(last, WithSize(results[0].shape(), 0, 1)));
  results[0] = Where(present, in_order(results[0]), 0);
  for (Tensor& part : results | std::views::drop(1)) part = Squeeze(part, 0);
  return results;
}

// One direction as a Loop. Sequences that have no element at a step count as zeros, which leaves the range of a dynamic
// quantization as it is in PyTorch.
Tensors RunInALoop(const Layer& layer, size_t direction) {
  const Cell& cell = layer.directions[direction];
  const Dim steps = layer.x.size(0);
  const bool backward = direction == 1;
  const std::optional<Tensor> present =
      layer.packing != nullptr ? std::optional(Unsqueeze(layer.packing->present, 2)) : std::nullopt;
  const Tensor from_input = cell.input(present ? Where(*present, layer.x, 0) : layer.x);

  Tensors initial;
  for (const Tensor& part : layer.state) {
    initial.push_back(AssumeShape(Select(part, 0, direction), {layer.x.size(1), part.size(2)}));
  }
  Tensors results = Scan(layer.x.context(), steps, initial, [&](const Dim& index, const Tensors& state) {
    const Dim step = backward ? steps - 1 - index : index;
    const std::optional<Tensor> active = present ? std::optional(Select(*present, 0, step)) : std::nullopt;
    Tensors seen = state;
    if (active) seen.front() = Where(*active, state.front(), 0);
    Tensors next = cell.Step(Select(from_input, 0, step), seen);
    const Tensor output = active ? Where(*active, next.front(), 0) : next.front();
    for (size_t i = 0; active && i < next.size(); ++i) next[i] = Where(*active, next[i], state[i]);
    next.push_back(output);
    return next;
  });
  std::ranges::rotate(results, results.end() - 1);
  if (backward) results.front() = Flip(results.front(), {0});
  return results;
}

Tensors RunEachDirection(const Layer& layer, Tensors (*run)(const Layer&, size_t)) {
  std::vector<Tensors> parts(1 + layer.state.size());
  for (size_t direction = 0; direction < layer.directions.size(); ++direction) {
    const Tensors results = run(layer, direction);
    for (size_t i = 0; i < parts.size(); ++i) parts[i].push_back(results[i]);
  }
  Tensors results = {Concat(parts.front(), 2)};
  for (size_t i = 1; i < parts.size(); ++i) results.push_back(Stack(parts[i], 0));
  return results;
}

void CheckSizes(const Tensor& x, const Tensors& state, const std::vector<Cell>& cells) {
  RaiseUnless(x.rank() == 3, "the input must have a time, a batch and a feature axis");
  RaiseUnless(Possibly(Greater(x.size(0), 0)), "the sequence length must be larger than 0");
  RaiseUnless(Possibly(Equal(x.size(2), cells.front().input.weight.size(1))), "the input has ", x.size(2),
              " features, but the layer takes ", cells.front().input.weight.size(1));
  RaiseUnless(state.size() == (cells.front().kind == CellKind::kLstm ? 2 : 1), "an LSTM has two hidden states");
  for (const Tensor& part : state) {
    RaiseUnless(
        part.rank() == 3 && Possibly(Equal(part.size(0), cells.size())) && Possibly(Equal(part.size(1), x.size(1))),
        "the hidden state is ", ir::ToString(part.shape()), ", but there are ", cells.size(),
        " layers and directions and a batch of ", x.size(1));
  }
}

}  // namespace

Tensor Affine::operator()(const Tensor& x) const {
  return weight.is_plain() ? Linear(x, weight, bias) : DynamicLinear(x, weight, bias, reduce_range);
}

Tensors Cell::Step(const Tensor& from_input, const Tensors& state) const {
  const Tensor from_hidden = hidden(state.front());
  if (kind == CellKind::kGru) {
    const Tensors x = Gates(from_input, -1, 3);
    const Tensors h = Gates(from_hidden, -1, 3);
    const Tensor candidate = Tanh(x[2] + Sigmoid(x[0] + h[0]) * h[2]);
    return {candidate + Sigmoid(x[1] + h[1]) * (state.front() - candidate)};
  }
  const Tensor sum = from_input + from_hidden;
  if (kind != CellKind::kLstm) return {kind == CellKind::kRelu ? Relu(sum) : Tanh(sum)};
  RaiseUnless(state.size() == 2, "an LSTM has two hidden states");
  const Tensors gates = Gates(sum, -1, 4);
  const Tensor c = Sigmoid(gates[1]) * state[1] + Sigmoid(gates[0]) * Tanh(gates[2]);
  const Tensor h = Sigmoid(gates[3]) * Tanh(c);
  return {projection ? Linear(h, *projection) : h, c};
}

Tensors InitialState(Call& call) {
  return call.value("hx").is<Tensor>() ? Tensors{call.tensor("hx")} : call.tensors("hx");
}

Tuple RunLayers(Call& call, const std::vector<Cell>& cells) {
  const int64_t layers = call.integer("num_layers");
  const int64_t directions = call.flag("bidirectional") ? 2 : 1;
  RaiseUnless(layers > 0 && std::ssize(cells) == layers * directions, "got the parameters of ", cells.size(),
              " layers and directions, not ", layers * directions);
  call.ignore({"dropout", "train"});

  const bool batch_first = call.flag("batch_first", false);
  const auto packing = call.has("batch_sizes") ? std::optional(Packing::Of(call.tensor("batch_sizes"))) : std::nullopt;
  Tensor x = packing ? packing->Unpack(call.tensor("data"), std::nullopt) : call.tensor("input");
  if (batch_first) x = Transpose(x, 0, 1);
  const Tensors state = InitialState(call);
  CheckSizes(x, state, cells);

  const bool native = HasNativeForm(cells.front());
  const bool heeds_lengths = !packing || !TargetHas(call, Fault::kIgnoresSequenceLengths);
  std::vector<Tensors> final_state(state.size());
  for (int64_t first = 0; first < std::ssize(cells); first += directions) {
    if (first > 0 && call.flag("train")) x = Dropout(x, call.scalar("dropout"));
    Layer layer{
        .directions = std::span(cells).subspan(first, directions), .x = x, .packing = packing ? &*packing : nullptr};
    for (const Tensor& part : state) layer.state.push_back(Narrow(part, 0, first, directions));
    const Tensors results =
        native && heeds_lengths ? RunNatively(layer) : RunEachDirection(layer, native ? RunOverPadding : RunInALoop);
    x = results.front();
    for (size_t i = 0; i < state.size(); ++i) final_state[i].push_back(results[i + 1]);
  }

  if (batch_first) x = Transpose(x, 0, 1);
  Tuple results{{packing ? packing->Pack(x, /*zero_padded=*/true) : x}};
  for (const Tensors& parts : final_state) results.items.emplace_back(Concat(parts, 0));
  return results;
}

}  // namespace tsonnx::symbolics
