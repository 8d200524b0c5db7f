#pragma once

#include "lib/ir/graph.h"

namespace tsonnx::passes {

// Lowering states a better shape through an Identity. This removes each one whose statement can move to its input. One
// that speaks of a value of an outer graph stays, since what it says may hold only inside its own.
void AbsorbIdentities(ir::Model& model);

// Removes every Identity, and what it states with it. It may run at any opset.
void RemoveIdentities(ir::Model& model);

// An output of unknown rank is declared with a guess, which a runtime believes. This gives such an output an Identity
// of its own, so that no other reader of the value is misled.
void IsolateGuessedRanks(ir::Model& model);

}  // namespace tsonnx::passes
