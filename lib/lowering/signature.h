#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/lowering/value.h"

namespace tsonnx::lowering {

// One argument of the exported function, or a part of one.
struct Argument {
  enum class Kind : uint8_t {
    kTensor,    // an input
    kNumber,    // an int64, float64 or bool: a 0-d input, if the graph reads it
    kSequence,  // an input: a list of tensors of run-time length, whose named axes may differ from item to item
    kConstant,  // None, a string, or a number that is baked in
    kWeight,    // a parameter or buffer that a trace takes as an argument
    kTuple,
    kList,
    kDict,
  };
  struct Axis {
    std::string name;             // empty for a static axis; axes with one name are equal
    std::optional<int64_t> size;  // the static size, or the example's
  };

  Kind kind = Kind::kConstant;
  std::string name;  // of the input, or the weight's in the state_dict; empty for the default

  DType dtype = DType::kFloat32;  // logical
  std::vector<Axis> axes;         // logical
  bool optional = false;          // an input that is an ONNX Optional
  bool contiguous = true;         // whether the example or weight is, which decides what views of it alias

  Value constant;
  std::optional<ir::TensorData> weight;  // as stored
  std::vector<Argument> items;
  Values keys;  // of a dict, one for each item
};

// What the caller asks of the file's outputs.
struct OutputRequest {
  std::vector<std::string> names;  // of the first so many flattened outputs; an empty one takes the default
  std::map<std::string, std::map<int64_t, std::string>> axis_names;  // by output name
};

enum class Weights : uint8_t {
  kConstants,
  kInputs,              // export_params=False
  kInputsWithDefaults,  // keep_initializers_as_inputs=True
};

}  // namespace tsonnx::lowering
