#include "lib/driver/outputs.h"

#include <absl/strings/strip.h>

#include <ranges>

#include "lib/ir/nearest.h"
#include "lib/lowering/state_ports.h"
#include "lib/serialize/serialize.h"
#include "passes/prepare/dead_code.h"

namespace tsonnx::driver {

bool ChooseOutputs(ir::Model& model, const std::vector<std::string>& names) {
  std::map<std::string, ir::Value*> values = serialize::ValuesByName(model);
  std::vector<std::string> wanted = names;
  for (size_t i = 0; i < model.outputs.size(); ++i) {
    const std::string& name = model.outputs[i].name;
    values[name] = model.main.outputs[i];
    std::string_view input = name;
    const bool is_state =
        absl::ConsumePrefix(&input, lowering::kNextPrefix) && model.first_state.contains(std::string(input));
    if (is_state && std::ranges::count(wanted, name) == 0) wanted.push_back(name);
  }

  ir::ValueList outputs;
  std::vector<ir::OutputDeclaration> declarations;
  size_t old_ones = 0;
  for (const std::string& name : wanted) {
    if (!values.contains(name)) {
      const auto known = std::views::keys(values);
      ir::RequireOneOf("output or value", name, std::vector(known.begin(), known.end()));
    }
    ir::Require(std::ranges::count(wanted, name) == 1, "the output '", name, "' is chosen twice");
    outputs.push_back(values[name]);
    const auto old = std::ranges::find(model.outputs, name, &ir::OutputDeclaration::name);
    old_ones += old != model.outputs.end() ? 1 : 0;
    declarations.push_back(old != model.outputs.end() ? *old : ir::OutputDeclaration{name, outputs.back()->type});
  }
  const bool keeps_all = old_ones == model.outputs.size();
  model.main.outputs = std::move(outputs);
  model.outputs = std::move(declarations);
  model.added_outputs = 0;  // they are no longer the last
  passes::EliminateDeadCode(model);
  return keeps_all;
}

}  // namespace tsonnx::driver
