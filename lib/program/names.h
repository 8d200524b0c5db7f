#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "lib/lowering/signature.h"

namespace tsonnx::program {

using DynamicAxes = std::map<std::string, std::map<int64_t, std::string>>;

// The default name of an item: its key, or else its container's name and its position.
std::string ItemName(const std::string& container, const lowering::PathStep& step);

// The parts of the arguments that are inputs of the file, depth first.
std::vector<lowering::Argument*> Leaves(std::vector<lowering::Argument>& arguments);

// Gives every leaf a name of its own: the user's, or else one from `defaults` (one for each argument) and dict keys.
void NameInputs(std::vector<lowering::Argument>& arguments, const std::vector<std::string>& defaults,
                const std::vector<std::string>& names);

// An entry for a container, or for the start of some names, stands for one for each input under it. `own` are the same
// arguments under their default names.
DynamicAxes SpreadPrefixes(std::vector<lowering::Argument> arguments, std::vector<lowering::Argument> own,
                           DynamicAxes dynamic_axes, const std::vector<std::string>& output_names);

// Names the inputs' dynamic axes. Gives the entries that are for no input, and so should be for outputs.
DynamicAxes NameAxes(std::vector<lowering::Argument>& arguments, DynamicAxes dynamic_axes);

// Gives every output a name of its own: the user's, or else one from `defaults`, or else from its path in the result.
void NameOutputs(ir::Model& model, std::vector<lowering::Argument> arguments, const std::vector<lowering::Path>& paths,
                 const std::vector<std::string>& defaults, const std::vector<std::string>& names);

// Names the outputs' dynamic axes, and warns of what was asked of outputs that turn out not to exist. A name that
// another axis has, without provably the same size, gives way: a runtime would reuse one's memory for the other.
std::vector<ir::Diagnostic> NameOutputAxes(ir::Model& model, DynamicAxes dynamic_axes);

}  // namespace tsonnx::program
