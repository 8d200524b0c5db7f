#include <vector>

#include "lib/lowering/packed_layer.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/recurrence.h"

namespace tsonnx::symbolics::recurrent {
namespace {

// `params` holds w_ih, w_hh, then perhaps b_ih and b_hh, then perhaps a projection, for one cell after another.
Symbolic Layers(CellKind kind) {
  return [kind](Call& call) -> Value {
    const Tensors params = call.tensors("params");
    const bool biased = call.flag("has_biases");
    const int64_t count = call.integer("num_layers") * (call.flag("bidirectional") ? 2 : 1);
    const int64_t basic = biased ? 4 : 2;
    const bool projected = kind == CellKind::kLstm && std::ssize(params) == count * (basic + 1);
    const int64_t each = projected ? basic + 1 : basic;
    RaiseUnless(std::ssize(params) == count * each, "got ", params.size(), " RNN parameters, not ", count * each);

    std::vector<Cell> cells;
    for (auto own = params.begin(); own != params.end(); own += each) {
      Cell& cell = cells.emplace_back(Cell{.kind = kind, .input = {own[0]}, .hidden = {own[1]}});
      if (biased) cell.input.bias = own[2];
      if (biased) cell.hidden.bias = own[3];
      if (projected) cell.projection = own[basic];
    }
    return RunLayers(call, cells);
  };
}

Affine Unpacked(const PackedLayer& layer, bool reduce_range) {
  return {.weight = layer.weight.is_plain() ? Cast(layer.weight, kFloat32) : layer.weight,
          .bias = layer.bias,
          .reduce_range = reduce_range && layer.heeds_reduce_range};
}

Symbolic QuantizedLayers(CellKind kind) {
  return [kind](Call& call) -> Value {
    call.ignore({"has_biases", "dtype", "use_dynamic"});  // the packed parameters say all that
    std::vector<Cell> cells;
    for (const Value& params : call.value("params").as<List>().items) {
      const PackedCell cell = PackedCell::From(params);
      cells.push_back({kind, Unpacked(cell.input, cell.reduce_range), Unpacked(cell.hidden, cell.reduce_range)});
    }
    return RunLayers(call, cells);
  };
}

// Packed weights hold their own bias.
Affine CellWeights(Call& call, std::string_view weight, std::string_view bias) {
  if (call.value(weight).is<Tensor>()) return {call.tensor(weight), call.optional_tensor(bias)};
  call.ignore({"b_ih", "b_hh", "bias_ih", "bias_hh"});
  return Unpacked(PackedLayer::From(call.value(weight)), /*reduce_range=*/true);
}

Symbolic OneStep(CellKind kind) {
  return [kind](Call& call) -> Value {
    const Cell cell{kind, CellWeights(call, "w_ih", "b_ih"), CellWeights(call, "w_hh", "b_hh")};
    const Tensors next = cell.Step(cell.input(call.tensor("input")), InitialState(call));
    if (next.size() == 1) return next.front();
    return Tuple{{next.begin(), next.end()}};
  };
}

Value MakeCellParams(Call& call) {
  call.ignore({"bias_ih", "bias_hh"});
  return PackedCell{.input = PackedLayer::From(call.value("w_ih")),
                    .hidden = PackedLayer::From(call.value("w_hh")),
                    .reduce_range = call.flag("reduce_range", false)}
      .ToValue();
}

}  // namespace

void Register(Registry& registry) {
  using enum CellKind;
  registry.Add({"aten::rnn_tanh.input", "aten::rnn_tanh.data"}, Layers(kTanh)).WithContiguousResult(false);
  registry.Add({"aten::rnn_relu.input", "aten::rnn_relu.data"}, Layers(kRelu)).WithContiguousResult(false);
  registry.Add({"aten::gru.input", "aten::gru.data"}, Layers(kGru)).WithContiguousResult(false);
  registry.Add({"aten::lstm.input", "aten::lstm.data"}, Layers(kLstm)).WithContiguousResult(false);

  registry.Add({"aten::quantized_gru.input", "aten::quantized_gru.data"}, QuantizedLayers(kGru))
      .TakingQuantized()
      .WithContiguousResult(false);
  registry.Add({"aten::quantized_lstm.input", "aten::quantized_lstm.data"}, QuantizedLayers(kLstm))
      .TakingQuantized()
      .WithContiguousResult(false);
  registry
      .Add({"quantized::make_quantized_cell_params_dynamic", "quantized::make_quantized_cell_params_fp16"},
           MakeCellParams)
      .TakingQuantized();

  registry.Add({"aten::rnn_tanh_cell", "quantized::quantized_rnn_tanh_cell_dynamic"}, OneStep(kTanh)).TakingQuantized();
  registry.Add({"aten::rnn_relu_cell", "quantized::quantized_rnn_relu_cell_dynamic"}, OneStep(kRelu)).TakingQuantized();
  registry.Add({"aten::gru_cell", "quantized::quantized_gru_cell_dynamic"}, OneStep(kGru)).TakingQuantized();
  registry.Add({"aten::lstm_cell", "quantized::quantized_lstm_cell_dynamic"}, OneStep(kLstm)).TakingQuantized();
}

}  // namespace tsonnx::symbolics::recurrent
