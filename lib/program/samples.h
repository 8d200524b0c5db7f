#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "lib/program/arguments.h"

namespace tsonnx::program {

// An input or output of a file: a tensor, a list of tensors for a sequence, or None for an empty Optional.
struct NamedValue {
  std::string name;
  c10::IValue value;
};
using Feeds = std::map<std::string, c10::IValue>;

// How the values of a sample come about. Without an example, floats are normal and integers are 0 or 1.
enum class Filling : uint8_t {
  kExample,       // the example itself
  kResampled,     // floats drawn from the example's, and its integers repeated
  kSmallIndices,  // the same, with integers that are in range for every dynamic axis
  kTiled,         // the example repeated, with its fractions a little smaller; masks and indices stay what they are
  kShuffled,      // floats and integers alike drawn from the example's
};

// One set of inputs, as each side takes it.
struct Sample {
  std::vector<c10::IValue> arguments;  // for every parameter, defaults included
  Feeds feeds;
};

// Sizes to start from, the likeliest first. There are several only if some dynamic axis has no example size.
std::vector<Sizes> StartingSizes(const Inputs& inputs);

// Each axis changed alone, and all of them together.
std::vector<Sizes> OtherSizes(const Sizes& start, const Ranges& ranges);

std::string ToString(const Sizes& sizes);

std::string DeclaredType(const lowering::Argument& input);  // "float32[n,3]"

// Adds the value of each input in an argument, under the input's name.
void Flatten(const lowering::Argument& argument, const c10::IValue& value, Feeds& feeds);

// How many elements the inputs have together, where an empty axis counts as 1.
double ElementsAt(const Inputs& inputs, const Sizes& sizes);

// Whether an operator takes offsets, pivots or indices that it does not check, so that others could crash the process.
bool TrustsItsOperands(std::string_view op);

// The same arguments give the same sample. Its tensors are its own, so a model may write to them. The inputs that are
// `given` have those values.
Sample MakeSample(const Interface& interface, const Inputs& inputs, const Sizes& sizes, Filling filling,
                  const Feeds& given = {});

}  // namespace tsonnx::program
