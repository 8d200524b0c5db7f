#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics {

enum class CellKind : uint8_t { kTanh, kRelu, kGru, kLstm };

// x @ weight.T + bias. If the weight is quantized, so is x, afresh at each use.
struct Affine {
  Tensor weight;
  std::optional<Tensor> bias;
  bool reduce_range = false;

  Tensor operator()(const Tensor& x) const;
};

// One direction of one recurrent layer, with its gates in PyTorch's order. Its state is {h}, or {h, c} for an LSTM.
struct Cell {
  CellKind kind;
  Affine input;
  Affine hidden;
  std::optional<Tensor> projection;

  // The next state, from `input(x)` and the state before.
  Tensors Step(const Tensor& from_input, const Tensors& state) const;
};

// The state `hx`, which is one tensor or a list.
Tensors InitialState(Call& call);

// Runs `cells`, layer by layer and forward before backward, over the padded or packed input of an aten::lstm or its
// kin. Gives the output, then the final state.
Tuple RunLayers(Call& call, const std::vector<Cell>& cells);

}  // namespace tsonnx::symbolics
