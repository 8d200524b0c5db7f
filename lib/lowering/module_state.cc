#include "lib/lowering/module_state.h"

#include <algorithm>
#include <map>

#include "lib/lowering/containers.h"
#include "lib/lowering/references.h"
#include "lib/lowering/views.h"

namespace tsonnx::lowering {
namespace {

Value ResolveOrPoison(Context& context, const Value& value) {
  try {
    return Resolve(context, value);
  } catch (const ir::Refusal& refusal) {
    return Poison{std::make_shared<const ir::Diagnostic>(refusal.diagnostic())};
  }
}

// An earlier call may have left any view behind.
Value WithUnknownStrides(Context& context, Value value) {
  if (const auto* tensor = value.get_if<Tensor>())
    return NewTensor(context, *tensor, tensor->has_rank() && tensor->rank() <= 1);
  if (const auto* optional = value.get_if<Optional>()) {
    return Optional{optional->present, std::make_shared<const Value>(WithUnknownStrides(context, *optional->payload))};
  }
  if (Values* items = value.children()) {
    for (Value& item : *items) item = WithUnknownStrides(context, std::move(item));
  }
  return value;
}

}  // namespace

Tensor ModuleState::Weight(ir::TensorData data, const std::string& name, int64_t order) {
  if (weights_ == Weights::kConstants) return {context_, context_.builder().Weight(std::move(data), name)};
  ir::Model& model = context_.builder().model();
  ir::Value* input = model.NewValue(ir::Type::Tensor(data.dtype(), ir::ToDims(data.shape())));
  input->name = name;
  inputs_.emplace_back(order, input);
  if (weights_ == Weights::kInputsWithDefaults) model.input_defaults.emplace_back(input, std::move(data));
  return {context_, input};
}

Ref ModuleState::Keep(const Tensor& tensor, bool contiguous, bool is_number, std::string name) {
  const View view{.storage = Watch(tensor, name, Place::kElements), .contiguous = contiguous, .is_number = is_number};
  return {Ref::Kind::kTensor, Watch(std::make_shared<const View>(view), std::move(name), Place::kOther)};
}

Ref ModuleState::KeepContainer(Value contents, std::string name) {
  const Ref::Kind kind = contents.is<Dict>() ? Ref::Kind::kDict : Ref::Kind::kList;
  return {kind, Watch(std::move(contents), std::move(name), Place::kContainer)};
}

CellId ModuleState::KeepSlot(Value value, std::string name) {
  const Place place = value.is<ObjectPtr>() ? Place::kOther : Place::kAttribute;
  return Watch(std::move(value), std::move(name), place);
}

CellId ModuleState::Watch(Value value, std::string name, Place place) {
  std::optional<Value> replaced;
  if (const auto found = substitutes_.find(name); found != substitutes_.end() && found->second.place == place) {
    replaced = std::exchange(value, found->second.value);
  }
  const CellId cell = place == Place::kContainer ? NewContainer(context_, value, /*inherited=*/true).cell
                                                 : context_.heap().AllocateInherited(value);
  watched_.push_back({cell, std::move(value), std::move(name), place, std::move(replaced)});
  return cell;
}

void ModuleState::Substitute(const std::string& name, Place place, const Value& value) {
  Value held = place == Place::kElements ? value : Allocate(context_, WithUnknownStrides(context_, value));
  if (place == Place::kContainer) held = Contents(context_, held);
  Substituted& substitute = substitutes_[name] = {place, held};
  for (const CellId memory : MemoriesIn(context_, held))
    substitute.memories.emplace_back(memory, context_.heap().Peek(memory).content);
}

std::vector<ModuleState::Change> ModuleState::CarriedState() {
  const Heap& heap = context_.heap();
  std::vector<const Watched*> suspects;  // all of them first, as resolving one reads others
  for (const Watched& watched : watched_) {
    if (watched.replaced ||
        (heap.InheritanceWasRead(watched.cell) && !Identical(heap.Peek(watched.cell).content, watched.initial))) {
      suspects.push_back(&watched);
    }
  }
  std::vector<Change> changes;
  for (const Watched* suspect : suspects) {
    Value now = ResolveOrPoison(context_, heap.Peek(suspect->cell).content);
    if (!suspect->replaced && Identical(now, ResolveOrPoison(context_, suspect->initial))) continue;
    const auto writer = context_.writers().find(suspect->cell);
    changes.push_back({suspect->name, std::move(now), suspect->place, None{},
                       writer != context_.writers().end() ? writer->second : nullptr});
  }
  // The first values are those from before any write.
  const Heap::Changes writes = context_.heap().Undo({});
  for (Change& change : changes) {
    const Watched& watched = **std::ranges::find_if(
        suspects, [&](const Watched* w) { return w->name == change.name && w->place == change.place; });
    change.first = ResolveOrPoison(context_, watched.replaced.value_or(watched.initial));
  }
  context_.heap().Apply(writes);
  return changes;
}

bool ModuleState::IsWrittenInPlace(const Watched& watched) const {
  if (!watched.replaced) return false;
  return watched.place == Place::kElements ||
         (watched.place == Place::kContainer &&
          !Identical(context_.heap().Peek(watched.cell).content, watched.initial)) ||
         std::ranges::any_of(substitutes_.at(watched.name).memories, [&](const auto& memory) {
           return !Identical(context_.heap().Peek(memory.first).content, memory.second);
         });
}

void ModuleState::RequireSeparateState() const {
  if (std::ranges::none_of(watched_, [&](const Watched& watched) { return IsWrittenInPlace(watched); })) return;
  std::multimap<CellId, const Watched*> holders;
  for (const Watched& watched : watched_) {
    if (watched.place == Place::kElements || watched.place == Place::kContainer)
      holders.emplace(watched.cell, &watched);
    if (watched.place != Place::kAttribute && !watched.replaced) continue;
    for (const Value& value : {context_.heap().Peek(watched.cell).content, watched.replaced.value_or(None{})}) {
      std::vector<CellId> memories = MemoriesIn(context_, value);
      if (value.is<Ref>() && value.as<Ref>().kind != Ref::Kind::kTensor) memories.push_back(value.as<Ref>().cell);
      for (const CellId memory : memories) {
        holders.emplace(memory, &watched);
        for (const CellId alias : context_.heap().DoubtfulAliases(memory)) holders.emplace(alias, &watched);
      }
    }
  }
  for (const auto& [memory, state] : holders) {
    if (!state->replaced || state->place == Place::kElements) continue;
    for (auto [entry, end] = holders.equal_range(memory); entry != end; ++entry) {
      const Watched& other = *entry->second;
      if (other.name == state->name || other.name.starts_with(state->name + ".")) continue;
      if (!IsWrittenInPlace(*state) && !IsWrittenInPlace(other)) continue;
      ir::RefuseWithHint(absl::StrCat("the state `", state->name, "` may share its memory with `", other.name,
                                      "`, and one of them is written in place"),
                         "keep a clone() of it");
    }
  }
}

void ModuleState::DeclareInputs() {
  std::ranges::stable_sort(inputs_, {}, &std::pair<int64_t, ir::Value*>::first);
  for (const auto& [order, input] : inputs_) context_.builder().model().main.inputs.push_back(input);
}

}  // namespace tsonnx::lowering
