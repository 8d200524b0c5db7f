#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/lowering/value.h"

namespace tsonnx::lowering {

using Sizes = std::map<std::string, int64_t>;      // of the named axes
using Ranges = std::map<std::string, ir::Bounds>;  // the same

// The size of an axis that follows others: offset + the sum of factor * axis.
struct AxisFormula {
  std::map<std::string, int64_t> factors;  // all positive
  int64_t offset = 0;
};

// One argument of the exported function, or a part of one.
struct Argument {
  enum class Kind : uint8_t {
    kTensor,    // an input
    kNumber,    // an int64, float64 or bool: a 0-d input, if the graph reads it
    kSequence,  // an input: a list of tensors of run-time length, whose named axes may differ from item to item
    kConstant,  // None, a string, or a number that is baked in
    kWeight,    // a tensor that is given as a constant
    kTuple,
    kList,
    kDict,
  };
  struct Axis {
    std::string name;             // empty for a static axis; axes with one name are equal
    std::optional<int64_t> size;  // the static size, or the example's
    std::optional<ir::Bounds> range;
    std::optional<AxisFormula> formula;  // then the name is only its label
  };

  Kind kind = Kind::kConstant;
  std::string name;  // of the input, or the weight's in the state_dict; of any other, for messages

  DType dtype = DType::kFloat32;  // logical
  std::vector<Axis> axes;         // logical
  bool optional = false;          // an input that is an ONNX Optional
  bool contiguous = true;         // whether the example or weight is, which decides what views of it alias

  Value constant;
  std::optional<ir::TensorData> weight;  // as stored
  std::vector<Argument> items;
  Values keys;  // of a dict, one for each item

  bool is_input() const { return kind == Kind::kTensor || kind == Kind::kNumber || kind == Kind::kSequence; }
};

// The way from a container to one of its items.
struct PathStep {
  std::string key;       // a dict's string key or a tuple's field, if it has one
  std::string position;  // otherwise: "0"
};
using Path = std::vector<PathStep>;

PathStep StepTo(const Values& keys, size_t index);

enum class Weights : uint8_t {
  kConstants,
  kInputs,              // export_params=False
  kInputsWithDefaults,  // keep_initializers_as_inputs=True
};

}  // namespace tsonnx::lowering
