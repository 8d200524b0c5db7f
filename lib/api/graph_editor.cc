#include "lib/api/graph_editor.h"

#include <algorithm>
#include <functional>

#include "lib/ir/dependencies.h"
#include "passes/prepare/dead_code.h"

namespace tsonnx::api {
namespace {

// Also those inside its bodies.
void ForEachOperand(ir::Node& node, const std::function<void(ir::Value*&)>& visit) {
  for (ir::Value*& input : node.inputs) {
    if (input != nullptr) visit(input);
  }
  for (ir::Graph* body : node.subgraphs) {
    for (ir::Node* inner : body->nodes) ForEachOperand(*inner, visit);
    std::ranges::for_each(body->outputs, visit);
  }
}

// Each node stays where it is, unless an earlier one needs it.
void SortNodes(ir::Graph& graph) {
  enum class State : uint8_t { kWaiting, kOpen, kPlaced };
  absl::flat_hash_map<const ir::Node*, State> states;
  for (const ir::Node* node : graph.nodes) states[node] = State::kWaiting;
  std::vector<ir::Node*> pending(graph.nodes.rbegin(), graph.nodes.rend());
  graph.nodes.clear();
  while (!pending.empty()) {
    ir::Node* node = pending.back();
    State& state = states.at(node);
    if (state != State::kWaiting) {
      if (std::exchange(state, State::kPlaced) == State::kOpen) graph.nodes.push_back(node);
      pending.pop_back();
      continue;
    }
    state = State::kOpen;
    ForEachOperand(*node, [&](const ir::Value* operand) {
      const auto found = states.find(operand->producer);
      if (found == states.end() || found->second == State::kPlaced) return;
      if (found->second == State::kOpen) {
        throw ir::Refusal(
            {.reason = absl::StrCat("a ", node->op, " node now depends on its own result"), .origin = node->origin});
      }
      pending.push_back(operand->producer);
    });
  }
}

}  // namespace

std::vector<ir::Node*> GraphEditor::Uses(const ir::Value* value) {
  for (; indexed_nodes_ < model_.main.nodes.size(); ++indexed_nodes_) {
    ir::Node* node = model_.main.nodes[indexed_nodes_];
    ForEachOperand(*node, [&](const ir::Value* operand) {
      std::vector<ir::Node*>& users = uses_[operand];
      if (users.empty() || users.back() != node) users.push_back(node);
    });
  }
  return uses_[value];
}

absl::flat_hash_set<const ir::Node*> GraphEditor::NewNodesBehind(const ir::Value* value) const {
  absl::flat_hash_set<const ir::Node*> nodes;
  for (std::vector<const ir::Value*> pending = {value}; !pending.empty();) {
    const ir::Value* next = pending.back();
    pending.pop_back();
    if (next == nullptr || next->producer == nullptr || next->serial <= last_old_serial_ || replaced_.contains(next))
      continue;
    if (nodes.insert(next->producer).second) {
      pending.insert(pending.end(), next->producer->inputs.begin(), next->producer->inputs.end());
    }
  }
  return nodes;
}

void GraphEditor::Replace(ir::Value* old, ir::Value* with) {
  const std::vector<ir::Node*> users = Uses(old);
  const absl::flat_hash_set<const ir::Node*> exempt = NewNodesBehind(with);
  uses_[old].clear();
  for (ir::Node* user : users) {
    if (exempt.contains(user)) {
      uses_[old].push_back(user);
      continue;
    }
    bool used_it_before = false;
    ForEachOperand(*user, [&](ir::Value*& operand) {
      used_it_before |= operand == with;
      if (operand == old) operand = with;
    });
    if (!used_it_before) uses_[with].push_back(user);
  }
  std::ranges::replace(model_.main.outputs, old, with);
  replaced_.insert(old);
}

void GraphEditor::DropReplacedInputs() {
  const absl::flat_hash_set<const ir::Value*> needed = ir::Dependencies(model_.main);
  const auto goes = [&](const ir::Value* input) { return replaced_.contains(input) && !needed.contains(input); };
  for (const ir::Value* input : model_.main.inputs) {
    if (goes(input)) model_.input_axis_labels.erase(input->name);
  }
  ir::EraseIf(model_.main.inputs, goes);
  std::erase_if(model_.input_defaults, [&](const auto& entry) { return goes(entry.first); });
}

void GraphEditor::Finish() {
  SortNodes(model_.main);
  passes::EliminateDeadCode(model_);
  DropReplacedInputs();
  absl::flat_hash_set<std::string_view> names;
  const auto claim = [&](std::string_view name) {
    ir::Require(!name.empty() && names.insert(name).second, "the name '", name,
                "' is empty, or belongs to more than one input or output");
  };
  for (const ir::Value* input : model_.main.inputs) claim(input->name);
  for (const ir::OutputDeclaration& output : model_.outputs) claim(output.name);
}

}  // namespace tsonnx::api
