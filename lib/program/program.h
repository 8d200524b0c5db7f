#pragma once

#include <ATen/core/ivalue.h>

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "lib/aten/schemas.h"
#include "lib/lowering/module_state.h"
#include "lib/lowering/registry.h"

// The seam between the front ends and the rest. The driver, verify and `tsonnx inspect` know a model only as a Program.

namespace tsonnx::archive {
class Records;
}

namespace tsonnx::program {

struct Parameter {
  std::string name;
  c10::TypePtr type;
  std::optional<c10::IValue> default_value;
};

// What a program says of its own inputs. The user may rename, narrow or fix an axis, and never widen one.
struct ProgramInputs {
  std::vector<lowering::Argument> arguments;  // a tensor or a number for each parameter, with example sizes
  lowering::Ranges ranges;
  std::set<size_t> baked_numbers;        // the parameters that must keep their examples
  std::vector<std::string> unflattened;  // the arguments of a call in Python, which the parameters are the leaves of
};

struct Interface {
  std::vector<Parameter> parameters;
  c10::TypePtr result;
  std::vector<c10::IValue> examples;      // that the model has stored, for its first so many parameters
  std::vector<std::string> output_names;  // to use by default, where the result's own structure does not give them
  std::string mismatch_hint;              // for a file that disagrees though no operator is at fault
  std::optional<ProgramInputs> program_inputs;
  std::shared_ptr<const archive::Records> archive;  // whose pages hold the weights, if it was loaded from one

  // What capturing the model has found out.
  bool ran_in_eval_mode = false;                      // so an operator that trains is worth a warning
  bool relies_on_related_axes = false;                // the program may be wrong where axes with one name differ
  std::vector<lowering::Sizes> sizes_of_other_sides;  // that take its other branches
  std::set<std::string> harmless_state;               // tensors that every call sets to the same
};

struct Weight {
  std::string name;
  at::Tensor tensor;
  bool is_parameter = false;
};

// What shows without any inputs. Both are dotted paths.
struct Outline {
  std::vector<std::string> methods;
  std::set<std::string> written;  // attributes, which are state if a later call reads them
};

struct OperatorUse {
  std::string name;
  uint64_t count = 0;
  bool supported = true;
};

// Of an assumption that torch.export has made. Its text quotes nothing of the model but its inputs, so a file keeps it.
inline constexpr std::string_view kCapturedBy = "torch.export";
inline ir::OriginPtr CaptureOrigin() { return std::make_shared<const ir::Origin>(std::string(kCapturedBy)); }

// Static values that take the place of a model's attributes, by their path.
using Overrides = std::map<std::string, lowering::Value>;

// What one walk works with.
struct Walk {
  lowering::Context& context;
  lowering::ModuleState& state;
  const lowering::Registry& registry;
  const Overrides& overrides;
  aten::SchemaTable schemas;  // views refer to these until the result is read
  bool has_dropout = false;   // the walk sets this if it meets dropout that WithoutDropout would switch off
};

// A model, whichever front end it came through. Nothing here changes it.
class Program {
 public:
  // Returns a tuple of every intermediate tensor, each from one of these operators.
  struct Probe {
    std::shared_ptr<const Program> program;
    std::vector<ir::Origin> operators;
  };

  virtual ~Program() = default;

  virtual const Interface& interface() const = 0;
  virtual std::vector<Weight> Weights() const = 0;
  virtual std::vector<OperatorUse> Operators(const lowering::Registry& registry) const = 0;  // by name

  virtual Outline Outlined() const = 0;
  // Whether it is the record of one earlier run, and so may differ from the model that was run.
  virtual bool IsTrace() const = 0;

  // Emits what a call computes, and gives its result. Parameters after `arguments` take their defaults. An error goes
  // to the context, or is thrown if the walk cannot go on.
  virtual lowering::Value Call(Walk& walk, lowering::Values arguments) const = 0;

  // PyTorch's answer to the last of these calls in a row, each with a value for every parameter.
  using Arguments = std::vector<c10::IValue>;
  virtual c10::IValue RunInARow(std::vector<Arguments> calls) const = 0;
  c10::IValue Run(Arguments arguments) const { return RunInARow({std::move(arguments)}); }

  // A variant that ends with the result of this submodule. Refuses if there is no one such place.
  virtual std::shared_ptr<const Program> CutAt(const std::string& module_path) const = 0;

  // Variants for verifying: to find the first operator that diverges, and to compare without random drops.
  virtual Probe WithIntermediates() const = 0;
  virtual std::shared_ptr<const Program> WithoutDropout() const = 0;
};

}  // namespace tsonnx::program
