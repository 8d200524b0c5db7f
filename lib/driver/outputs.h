#pragma once

#include <string>
#include <vector>

#include "lib/ir/graph.h"

namespace tsonnx::driver {

// Makes these the outputs, beside those for the state. Each is the name of an output, or of any value in the main graph
// of the file as it stands. Says whether all the old outputs are among them.
bool ChooseOutputs(ir::Model& model, const std::vector<std::string>& names);

}  // namespace tsonnx::driver
