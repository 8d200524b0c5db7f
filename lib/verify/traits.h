#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "lib/ir/graph.h"

// What our own graph of a model says about how to test it. The file under test has no say in that.

namespace tsonnx::verify {

// How far two right implementations may be apart in one value.
struct Numerics {
  ir::DType coarsest = ir::DType::kFloat64;  // that anything on the way is rounded to
  bool is_quantized = false;                 // anything on the way
  bool is_random = false;
  bool has_random_size = false;
  bool follows_order = false;  // of a sort, which may break a tie either way
  double step = 0;             // if it is dequantized itself
};

// What the model does with the values of one input.
struct Use {
  std::optional<int64_t> rows;  // of the smallest table that they index
  bool steers_sizes = false;    // so large ones cost memory or time
};

struct Traits {
  std::vector<Numerics> outputs;
  std::vector<std::string> output_names;
  std::map<std::string, Use> inputs;  // only those that the graph has
  std::set<std::string> lists;        // the outputs that are sequences
  bool goes_by_names = false;         // the file may have other outputs than the model
  double allowed_loss = 0;            // of a file with smaller weights: how large the errors may be beside the values
  bool has_branches = false;
  bool has_floats = false;

  Numerics OfWhole() const;
  // A file with another number of outputs is not known output by output.
  Numerics OfOutput(size_t index, size_t count) const { return count == outputs.size() ? outputs[index] : OfWhole(); }
};

Traits TraitsOf(const ir::Model& model);

}  // namespace tsonnx::verify
