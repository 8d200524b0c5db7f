// The part of ops.h that branches and loops.

#include "lib/lowering/control/control_flow.h"
#include "lib/lowering/ops.h"
#include "lib/lowering/references.h"

namespace tsonnx::lowering {
namespace {

constexpr int64_t kMaxUnrolledTrips = 2;

Values ToValues(const Tensors& tensors) { return {tensors.begin(), tensors.end()}; }

Tensors ToTensors(const Values& values) {
  Tensors tensors;
  for (const Value& value : values) {
    RejectPoison(value);
    tensors.push_back(value.as<Tensor>());
  }
  return tensors;
}

}  // namespace

Tensors If(const Tensor& condition, const std::function<Tensors()>& then, const std::function<Tensors()>& otherwise) {
  return ToTensors(Branch(
      condition.context(), Scalar::Of(condition), [&] { return ToValues(then()); },
      [&] { return ToValues(otherwise()); }));
}

Tensors Loop(Context& context, const Dim& trips, const Tensors& initial,
             const std::function<Tensors(const Dim&, const Tensors&)>& body) {
  const auto lower = trips.known() && *trips.known() <= kMaxUnrolledTrips ? Repeat : RunTimeLoop;
  return ToTensors(lower(context, trips, {true, ToValues(initial)}, [&](const Dim& index, const Values& carried) {
    return LoopState{true, ToValues(body(index, ToTensors(carried)))};
  }));
}

Tensors Scan(Context& context, const Dim& trips, const Tensors& initial,
             const std::function<Tensors(const Dim&, const Tensors&)>& body) {
  return ToTensors(RunTimeLoop(context, trips, {true, ToValues(initial)}, [&](const Dim& index, const Values& carried) {
    const Tensors results = body(index, ToTensors(carried));
    const auto scanned = results.begin() + std::ssize(initial);
    return LoopState{true, {results.begin(), scanned}, {scanned, results.end()}};
  }));
}

Tensors While(const Tensors& initial, const std::function<Tensor(const Tensors&)>& condition,
              const std::function<Tensors(const Tensors&)>& body) {
  const auto state = [&](const Tensors& carried) {
    return LoopState{Scalar::Of(condition(carried)), ToValues(carried)};
  };
  return ToTensors(RunTimeLoop(initial.front().context(), kEnd, state(initial),
                               [&](const Dim&, const Values& carried) { return state(body(ToTensors(carried))); }));
}

}  // namespace tsonnx::lowering
