#pragma once

#include <ATen/core/ivalue.h>

#include <cstdint>
#include <string>
#include <vector>

#include "lib/lowering/signature.h"
#include "lib/program/axes.h"
#include "lib/program/names.h"
#include "lib/program/program.h"

namespace tsonnx::program {

// One argument, as the user gives it.
struct Given {
  enum class Kind : uint8_t { kExample, kSpec, kConstant };

  Kind kind = Kind::kExample;
  c10::IValue value;  // of a spec, its text
};

// What the user says of the file's inputs and outputs.
struct Declaration {
  std::vector<Given> inputs;  // if empty, the examples that the model has stored
  std::vector<std::string> input_names;
  std::vector<std::string> output_names;
  DynamicAxes dynamic_axes;
  Ranges ranges;
  std::vector<std::map<int64_t, lowering::Argument::Axis>> axes_in_order;  // names and ranges, for the first inputs
};

// The first so many arguments, each as its parameter's type sees it, with every input and dynamic axis named.
struct Inputs {
  std::vector<lowering::Argument> arguments;
  std::vector<c10::IValue> examples;  // None where there was only a spec
  DynamicAxes other_axes;             // the entries that are for no input, and so should be for outputs
  Ranges ranges;                      // of each dynamic axis that follows no other
};

// Refuses inputs that do not fit the parameters.
Inputs DeclareInputs(const Interface& interface, const Declaration& declaration);

std::string ToString(const std::vector<Parameter>& parameters);  // "(x: Tensor, n: int = ...)"

// The type itself, or what is inside an Optional.
c10::TypePtr WithoutOptional(const c10::TypePtr& type);

// Null unless the type, or what is inside an Optional, is a class written in TorchScript that is no module.
c10::ClassTypePtr AsScriptClass(const c10::TypePtr& type);

// The type of a container's item, or Any.
c10::TypePtr ItemType(const c10::TypePtr& container, size_t index);

// A tuple, a list, a dict or an instance of a script class.
bool IsContainer(const c10::IValue& value);

// Its items, values or fields.
std::vector<c10::IValue> Items(const c10::IValue& container);

}  // namespace tsonnx::program
