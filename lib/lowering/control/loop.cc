#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "lib/lowering/control/control_flow.h"
#include "lib/lowering/control/crossing.h"
#include "lib/lowering/control/loop_history.h"
#include "lib/lowering/ops.h"
#include "lib/lowering/sizes.h"

namespace tsonnx::lowering {
namespace {

// Each attempt widens something, so real loops settle in a few.
constexpr int kMaxAttempts = 64;

constexpr int64_t kEarlyTrips = 64;

struct Budget {
  int64_t early_values;  // for the first kEarlyTrips trips
  int64_t values;
  int64_t trips;
};
// A loop over layers unrolls; a long loop over tensors does not; a long loop over static numbers emits nothing, and
// does.
constexpr Budget kUnrollBudget{.early_values = 1 << 17, .values = 4096, .trips = 65536};
// For a loop that cannot run at run time, say because it indexes a list of modules.
constexpr Budget kForcedUnrollBudget{.early_values = 1 << 20, .values = 1 << 20, .trips = 4096};

// Past this many values that were made in vain, no other loop of the same nest tries to unroll.
constexpr int64_t kMostWastedInANest = 1 << 14;

// Whether to go on after `done` trips. Early ones are judged by their rate, or each level of a nest would waste a
// budget.
bool Affords(const Budget& budget, int64_t done, int64_t trips, int64_t values) {
  if (done >= kEarlyTrips) return done < budget.trips && values <= budget.values;
  const int64_t expected = trips == kEnd ? done : std::min(trips, kEarlyTrips);
  return values * expected <= budget.early_values * done;
}

class LoopLowering {
 public:
  LoopLowering(Context& context, const LoopState& initial, const LoopBody& body)
      : context_(context),
        builder_(context.builder()),
        origin_(builder_.origin()),
        initial_(initial),
        body_(body),
        outside_(context.Mark()),
        entry_(context, initial.carried, outside_),
        head_(entry_) {}

  Values Run(const Dim& trips, LoopHistory& history) {
    StartFrom(history);
    for (int attempt = 0; attempt < kMaxAttempts; ++attempt) {
      history.BeginAttempt();
      const Context::Checkpoint start = context_.Mark();
      ir::Graph& graph = *builder_.model().NewGraph();
      bool stable = false;
      try {
        stable = LowerBody(graph, start);
      } catch (const Raised& raised) {
        context_.Rollback(start);
        AssumeUnreachable(context_, raised);
        return initial_.carried;
      } catch (const ir::Refusal&) {
        context_.Leave(start);
        throw;
      }
      const std::vector<CellId> written = context_.heap().WrittenSince(outside_.heap);
      const bool failed = context_.diagnostics().errors.size() > start.errors;
      if (stable) {
        context_.Leave(start);
        history.Record(head_);
        return failed ? Poisoned() : EmitLoop(trips, graph);
      }
      context_.Rollback(start);
      for (const CellId cell : written) Carry(cell);
      head_.Widen(*tail_);
    }
    ir::Refuse("the values that this loop carries do not settle on one form");
  }

 private:
  void StartFrom(const LoopHistory& history) {
    if (!history.settled()) return;
    for (const CellId cell : history.settled()->cells()) {
      if (context_.heap().Predates(cell, history.before_nest())) Carry(cell);
    }
    head_.Loosen(*history.settled());
  }

  // Whether the body leaves everything in the form that it found it in. Only then is `graph` complete.
  bool LowerBody(ir::Graph& graph, const Context::Checkpoint& start) {
    const ir::Builder::Inside inside(builder_, graph);
    const int64_t mutations = context_.mutations();
    const Tensor counter(context_, builder_.Input(graph, ir::Type::Tensor(DType::kInt64, Dims{})));
    builder_.Input(graph, ir::Type::Tensor(DType::kBool, Dims{}));
    const Values carried = head_.Rebuild([&](const ir::Type& type) { return builder_.Input(graph, type); });
    const LoopState next = body_(ElementAsDim(counter, ir::kSizeBounds), carried);
    builder_.set_origin(origin_);

    tail_.emplace(context_, next.carried, outside_);
    bool writes_new_cell = false;
    for (const CellId cell : context_.heap().WrittenSince(outside_.heap)) {
      tail_->AddCell(cell, outside_);
      writes_new_cell |= !head_.HasCell(cell);
    }
    tail_->ForgetReportedPoison();
    if (writes_new_cell || head_.Widen(*tail_)) return false;
    if (context_.mutations() > mutations && head_.FindsNewAliases(outside_)) return false;
    if (context_.diagnostics().errors.size() > start.errors) return true;

    // Passing the flag through tells runtimes that only the trip count ends the loop.
    const bool counted = Decide(context_, next.proceed) == true;
    graph.outputs = {counted ? graph.inputs[1] : next.proceed.ToTensor(context_, DType::kBool).value()};
    for (const Leaf& leaf : head_.Leaves(*tail_)) graph.outputs.push_back(leaf.value);
    scanned_.clear();
    for (const Tensor& tensor : next.scanned) {
      graph.outputs.push_back(tensor.value());
      scanned_.push_back(Describe(context_, tensor, outside_).type);
    }
    return true;
  }

  void Carry(CellId cell) {
    if (head_.HasCell(cell)) return;
    entry_.AddCell(cell, outside_);
    head_.CopyCell(cell, entry_);
  }

  Values EmitLoop(const Dim& trips, ir::Graph& body) {
    ir::ValueList inputs = {trips == kEnd ? nullptr : IntTensor(context_, trips).value(),
                            initial_.proceed.ToTensor(context_, DType::kBool).value()};
    std::vector<ir::Type> types;
    for (const Leaf& leaf : head_.Leaves(entry_)) {
      inputs.push_back(leaf.value);
      types.push_back(leaf.type);
    }
    for (ir::Type type : scanned_) {
      type.shape.value().insert(type.shape->begin(), Dim::Unknown());
      types.push_back(std::move(type));
    }
    ir::ValueList outputs;
    if (!types.empty()) outputs = builder_.EmitLoop(std::move(inputs), body, std::move(types));
    auto next = outputs.begin();
    Values results = head_.Rebuild([&](const ir::Type&) { return *next++; });
    for (const ir::Type& item : scanned_) {
      // After no trip at all, a runtime cannot know the sizes of what it would have stacked.
      Dims shape = *item.shape;
      ir::Require(std::ranges::none_of(shape, &Dim::is_unknown), "a result changes its shape from trip to trip");
      shape.insert(shape.begin(), Max(trips, 0));
      results.emplace_back(Reshape(Flatten(Tensor(context_, *next++)), shape));
    }
    return results;
  }

  Values Poisoned() {
    for (const CellId cell : head_.cells()) context_.heap().Write(cell, Poison{});
    return Values(initial_.carried.size(), Poison{});
  }

  Context& context_;
  ir::Builder& builder_;
  ir::OriginPtr origin_;
  const LoopState& initial_;
  const LoopBody& body_;
  Context::Checkpoint outside_;
  Crossing entry_;                // before the first trip
  Crossing head_;                 // before any trip
  std::optional<Crossing> tail_;  // after a trip
  std::vector<ir::Type> scanned_;
};

// Gives nothing when the budget runs out, or, unless `guarded`, when the condition stops being known.
std::optional<Values> Unroll(Context& context, int64_t trips, LoopState state, const LoopBody& body,
                             const Budget& budget, bool guarded) {
  const ir::OriginPtr origin = context.builder().origin();
  const int64_t first_serial = context.builder().model().last_serial();
  for (int64_t i = 0; i < trips; ++i) {
    const std::optional<bool> proceed = Decide(context, state.proceed);
    if (proceed == false) break;
    const int64_t values = context.builder().model().last_serial() - first_serial;
    if (i > 0 && !Affords(budget, i, trips, values)) return std::nullopt;
    if (!proceed && (!guarded || trips > budget.trips)) return std::nullopt;

    const auto pack = [](LoopState next) {
      next.carried.emplace_back(next.proceed);
      return std::move(next.carried);
    };
    context.builder().set_origin(origin);
    Values packed = Branch(
        context, state.proceed, [&] { return pack(body(i, state.carried)); },
        [&] { return pack({false, state.carried}); });
    state.proceed = packed.back().as<Scalar>();
    packed.pop_back();
    state.carried = std::move(packed);
  }
  return std::move(state.carried);
}

}  // namespace

Values RunTimeLoop(Context& context, const Dim& trips, const LoopState& initial, const LoopBody& body) {
  LoopHistory* outer = context.loop_history();
  LoopHistory outermost(context.heap().NewMark());
  LoopHistory& history = outer != nullptr ? outer->NextInner() : outermost;
  context.loop_history() = &history;
  const absl::Cleanup leave = [&] { context.loop_history() = outer; };
  return LoopLowering(context, initial, body).Run(trips, history);
}

Values Repeat(Context& context, const Dim& trips, const LoopState& initial, const LoopBody& body) {
  if (Decide(context, initial.proceed) == false || ir::Provably(LessOrEqual(trips, 0))) return initial.carried;
  if (!trips.known()) return RunTimeLoop(context, trips, initial, body);

  const ir::OriginPtr origin = context.builder().origin();
  const Context::Checkpoint start = context.Mark();
  const auto restart = [&] {
    context.Rollback(start);
    context.builder().set_origin(origin);
  };
  const auto failed = [&] { return context.diagnostics().errors.size() > start.errors; };

  std::optional<int64_t>& wasted = context.wasted_unrolling();
  const absl::Cleanup leave_nest = [&, is_outermost = !wasted] {
    if (is_outermost) wasted.reset();
  };
  wasted = wasted.value_or(0);
  if (wasted <= kMostWastedInANest) {
    if (auto unrolled = Unroll(context, *trips.known(), initial, body, kUnrollBudget, false))
      return *std::move(unrolled);
    *wasted += context.builder().model().last_serial() - start.serial;
    restart();
  }
  Values results = RunTimeLoop(context, trips, initial, body);
  if (!failed()) return results;
  restart();
  auto unrolled = Unroll(context, *trips.known(), initial, body, kForcedUnrollBudget, true);
  if (unrolled) return *std::move(unrolled);
  restart();
  return RunTimeLoop(context, trips, initial, body);
}

}  // namespace tsonnx::lowering
