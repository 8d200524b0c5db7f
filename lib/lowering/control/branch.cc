#include <algorithm>
#include <array>

#include "lib/lowering/control/control_flow.h"
#include "lib/lowering/control/crossing.h"
#include "lib/lowering/control/rank_cases.h"
#include "lib/lowering/ops.h"

namespace tsonnx::lowering {
namespace {

// A condition without its negations, and whether their number is even.
std::pair<const ir::Value*, bool> Root(const Scalar& condition) {
  const ir::Value* value = condition.run_time()->value();
  bool positive = true;
  for (; value->producer != nullptr && value->producer->op == "Not"; positive = !positive)
    value = value->producer->input(0);
  return {value, positive};
}

void Assume(Context& context, const Scalar& condition, bool holds) {
  const auto [root, positive] = Root(condition);
  context.conditions().Add(root, holds == positive);
}

// A side that knows a value to be None must not bring its meaningless payload to the join.
void Settle(Context& context, Value& value) {
  const auto* optional = value.get_if<Optional>();
  if (optional == nullptr) return;
  if (const std::optional<bool> present = Decide(context, optional->present))
    value = *present ? Value(*optional->payload) : None{};
}

struct Side {
  ir::Graph* graph;
  Values results;
  Heap::Changes changes;
};

// Gives nothing, and leaves no trace but the assumption, if the side raises.
std::optional<Side> LowerSide(Context& context, const Scalar& condition, bool holds,
                              const std::function<Values()>& body) {
  const Context::Checkpoint start = context.Mark();
  Side side{.graph = context.builder().model().NewGraph()};
  try {
    const ir::Builder::Inside inside(context.builder(), *side.graph);
    Assume(context, condition, holds);
    side.results = body();
    for (Value& result : side.results) Settle(context, result);
  } catch (const Raised& raised) {
    context.Rollback(start);
    AssumeUnreachable(context, raised);
    return std::nullopt;
  } catch (const ir::Refusal&) {
    context.Leave(start);
    throw;
  }
  side.changes = context.Leave(start);
  return side;
}

// Runs `action` at the end of a side, with the heap as that side left it.
template <typename Action>
auto AtEndOf(Context& context, const Side& side, const Action& action) {
  const Context::Checkpoint start = context.Mark();
  const ir::Builder::Inside inside(context.builder(), *side.graph);
  context.heap().Apply(side.changes);
  auto result = action();
  context.Leave(start);
  return result;
}

std::optional<bool> ConstantFlag(const ir::Value& value) {
  const bool is_flag = value.constant && value.type.dtype == DType::kBool && value.constant->shape().empty();
  return is_flag ? std::optional(value.constant->IntAt(0) != 0) : std::nullopt;
}

// What the pair of leaves comes to without an If, if anything. Early exits make many flags that only repeat the
// condition.
ir::Value* WithoutIf(const Tensor& condition, ir::Value* then, ir::Value* otherwise) {
  if (then == otherwise) return then;
  const std::optional<bool> flag = ConstantFlag(*then);
  if (!flag || ConstantFlag(*otherwise) != !*flag) return nullptr;
  return (*flag ? condition : !condition).value();
}

Values Join(Context& context, const Tensor& condition, const std::array<Side, 2>& sides,
            const Context::Checkpoint& outside) {
  const auto describe = [&](const Side& side) {
    return AtEndOf(context, side, [&] {
      Crossing path(context, side.results, outside);
      for (const Side& writer : sides) {
        for (const auto& [cell, state] : writer.changes) {
          if (!path.HasCell(cell)) path.AddCell(cell, outside);
        }
      }
      return path;
    });
  };
  const Crossing then = describe(sides[0]);
  const Crossing otherwise = describe(sides[1]);
  Crossing both = then;
  both.Widen(otherwise);
  const std::vector<Leaf> then_leaves = AtEndOf(context, sides[0], [&] { return both.Leaves(then); });
  const std::vector<Leaf> else_leaves = AtEndOf(context, sides[1], [&] { return both.Leaves(otherwise); });

  ir::ValueList joined;
  std::vector<ir::Type> types;
  for (size_t i = 0; i < then_leaves.size(); ++i) {
    joined.push_back(WithoutIf(condition, then_leaves[i].value, else_leaves[i].value));
    if (joined.back() != nullptr) continue;
    sides[0].graph->outputs.push_back(then_leaves[i].value);
    sides[1].graph->outputs.push_back(else_leaves[i].value);
    types.push_back(then_leaves[i].type);
  }
  if (!types.empty()) {
    const ir::ValueList outputs =
        context.builder().EmitIf(condition.value(), *sides[0].graph, *sides[1].graph, std::move(types));
    auto output = outputs.begin();
    for (size_t i = 0; i < joined.size(); ++i) {
      if (joined[i] != nullptr) continue;
      joined[i] = *output++;
      RecordRankCases(context, *joined[i], *then_leaves[i].value, *else_leaves[i].value, outside);
    }
  }
  auto next = joined.begin();
  return both.Rebuild([&](const ir::Type&) { return *next++; });
}

}  // namespace

std::optional<bool> Decide(Context& context, const Scalar& condition) {
  if (const std::optional<double> known = condition.known()) return *known != 0;
  const auto [root, positive] = Root(condition);
  const bool* holds = context.conditions().Find(root);
  return holds != nullptr ? std::optional(*holds == positive) : std::nullopt;
}

Values Branch(Context& context, const Scalar& condition, const std::function<Values()>& then,
              const std::function<Values()>& otherwise) {
  if (const std::optional<bool> taken = Decide(context, condition)) return *taken ? then() : otherwise();

  const ir::OriginPtr origin = context.builder().origin();
  const Context::Checkpoint outside = context.Mark();
  std::optional<Side> first = LowerSide(context, condition, true, then);
  if (!first) {
    Assume(context, condition, false);
    return otherwise();
  }
  std::optional<Side> second = LowerSide(context, condition, false, otherwise);
  context.builder().set_origin(origin);
  if (second) return Join(context, *condition.run_time(), {*std::move(first), *std::move(second)}, outside);

  Assume(context, condition, true);
  std::ranges::copy(first->graph->nodes, std::back_inserter(context.builder().graph().nodes));
  context.heap().Apply(first->changes);
  return first->results;
}

}  // namespace tsonnx::lowering
