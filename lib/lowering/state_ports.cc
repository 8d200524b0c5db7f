#include "lib/lowering/state_ports.h"

namespace tsonnx::lowering {
namespace {

using Place = ModuleState::Place;

// Whether keeping the first keeps the second too.
bool Covers(const std::string& name, Place place, const std::string& other, Place its_place) {
  return other == name ? place > its_place : place > Place::kElements && other.starts_with(name + ".");
}

}  // namespace

void AddStateInputs(Context& context, ModuleState& state, const StatePlan& plan) {
  ir::Builder& builder = context.builder();
  for (const auto& [attribute, kept] : plan) {
    context.rank_splits().is_eager |= kept.form.HasSeveralRanks();  // so that the new value's rank is known too
    state.Substitute(attribute, kept.place, kept.form.Rebuild(attribute, [&](const std::string& name, ir::Type type) {
      return Tensor(context, builder.Input(builder.model().main, std::move(type), absl::StrCat(kStatePrefix, name)));
    }));
  }
}

bool WidenState(Context& context, const std::vector<ModuleState::Change>& changes, StatePlan& plan) {
  bool widened = false;
  for (const ModuleState::Change& change : changes) {
    if (std::ranges::any_of(
            plan, [&](const auto& kept) { return Covers(kept.first, kept.second.place, change.name, change.place); }))
      continue;
    std::erase_if(plan,
                  [&](const auto& kept) { return Covers(change.name, change.place, kept.first, kept.second.place); });
    context.builder().set_origin(change.writer);
    StateForm& form = plan.try_emplace(change.name, KeptState{change.place}).first->second.form;
    widened |= form.Widen(context, change.first, change.name);
    widened |= form.Widen(context, change.value, change.name);
  }
  context.builder().set_origin(nullptr);
  return widened;
}

void AddStateOutputs(Context& context, const std::vector<ModuleState::Change>& changes, const StatePlan& plan) {
  ir::Model& model = context.builder().model();
  for (const auto& [attribute, kept] : plan) {
    const auto change =
        std::ranges::find_if(changes, [&](const auto& c) { return c.name == attribute && c.place == kept.place; });
    ir::Require(change != changes.end(), "the state `", attribute, "` is not reached under that name on every call");
    StateForm::Leaves first;
    StateForm::Leaves next;
    kept.form.AppendLeaves(context, &change->first, absl::StrCat(kStatePrefix, attribute), first);
    kept.form.AppendLeaves(context, &change->value, absl::StrCat(kNextPrefix, kStatePrefix, attribute), next);
    for (const auto& [name, leaf] : first) model.first_state.emplace(name, leaf.value()->constant.value());
    for (const auto& [name, leaf] : next) {
      model.main.outputs.push_back(leaf.value());
      model.outputs.push_back({.name = name, .type = leaf.value()->type});
      ++model.added_outputs;
    }
  }
}

}  // namespace tsonnx::lowering
