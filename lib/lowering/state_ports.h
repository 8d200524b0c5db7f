#pragma once

#include "lib/lowering/module_state.h"
#include "lib/lowering/state_form.h"

namespace tsonnx::lowering {

inline constexpr std::string_view kStatePrefix = "state.";
inline constexpr std::string_view kNextPrefix = "next_";  // before the name of an input, for the output that follows it

// The state that earlier walks have found, by attribute.
struct KeptState {
  ModuleState::Place place;
  StateForm form;
};
using StatePlan = std::map<std::string, KeptState>;

// A call is the body of a loop that the caller runs. So, as for any loop, it is lowered until its forms are stable.

// Makes inputs of the state, and has the walk find them in place of the attributes.
void AddStateInputs(Context& context, ModuleState& state, const StatePlan& plan);

// Says whether the plan had to change, so that the walk must be made again.
bool WidenState(Context& context, const std::vector<ModuleState::Change>& changes, StatePlan& plan);

// Makes outputs of the new values, and notes the first ones in the model.
void AddStateOutputs(Context& context, const std::vector<ModuleState::Change>& changes, const StatePlan& plan);

}  // namespace tsonnx::lowering
