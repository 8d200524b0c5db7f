#include "lib/tape/control.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "lib/lowering/control/control_flow.h"
#include "lib/lowering/ops.h"
#include "lib/lowering/references.h"

namespace tsonnx::tape {
namespace {

using lowering::Context;
using lowering::Tensor;
using lowering::Tensors;
using lowering::Value;
using lowering::Values;

Values Plain(Context& context, Values values) {
  for (Value& value : values) value = Resolve(context, value);
  return values;
}

Values Fresh(Context& context, Values values) {
  for (Value& value : values) value = Allocate(context, std::move(value));
  return values;
}

Tensors AsTensors(Context& context, const Values& values) {
  Tensors tensors;
  for (const Value& value : values) tensors.push_back(Resolve(context, value).as<Tensor>());
  return tensors;
}

// The operands, with these in place of the first.
Values WithFirst(Context& context, Values operands, const Values& first) {
  std::ranges::copy(Fresh(context, first), operands.begin());
  return operands;
}

Values LowerWhile(Context& context, const Control& loop, const Values& operands, const LowerBody& lower) {
  const auto state = [&](const Values& carried) {
    const Value proceed = lower(loop.bodies.front(), WithFirst(context, operands, carried)).at(0);
    return lowering::LoopState{Resolve(context, proceed).as<lowering::Scalar>(), carried};
  };
  const Values initial = Plain(context, {operands.begin(), operands.begin() + static_cast<int64_t>(loop.carried)});
  return RunTimeLoop(context, lowering::kEnd, state(initial), [&](const ir::Dim&, const Values& carried) {
    const Values next = lower(loop.bodies.back(), WithFirst(context, operands, Plain(context, carried)));
    ir::Require(next.size() == loop.carried, "its body gives another number of values than it takes");
    return state(Plain(context, next));
  });
}

Values LowerScan(Context& context, const Control& scan, const Values& operands, const LowerBody& lower) {
  const auto rows_start = operands.begin() + static_cast<int64_t>(scan.carried);
  const Tensors scanned = AsTensors(context, {rows_start, rows_start + static_cast<int64_t>(scan.scanned)});
  const auto trip = [&](const ir::Dim& index, const Tensors& carried) {
    Values first(carried.begin(), carried.end());
    for (const Tensor& all : scanned) {
      first.emplace_back(Gather(all, 0, lowering::Scalar(index).ToTensor(context, ir::DType::kInt64)));
    }
    Tensors results = AsTensors(context, lower(scan.bodies.front(), WithFirst(context, operands, first)));
    ir::Require(results.size() >= scan.carried, "its body gives fewer values than it carries");
    return results;
  };
  const Tensors results =
      Scan(context, scanned.at(0).size(0), AsTensors(context, {operands.begin(), rows_start}), trip);
  return {results.begin(), results.end()};
}

std::vector<c10::IValue> RunScan(const Control& scan, std::vector<c10::IValue> operands, const RunBody& run) {
  const std::vector<c10::IValue> given = operands;
  std::vector<std::vector<at::Tensor>> stacks;
  const int64_t trips = given.at(scan.carried).toTensor().size(0);
  ir::Require(trips > 0, "PyTorch does not scan an empty axis");
  for (int64_t row = 0; row < trips; ++row) {
    for (size_t i = scan.carried; i < scan.carried + scan.scanned; ++i) operands[i] = given[i].toTensor()[row];
    const std::vector<c10::IValue> results = run(scan.bodies.front(), operands);
    for (size_t i = 0; i < scan.carried; ++i) operands[i] = results.at(i);
    stacks.resize(results.size() - scan.carried);
    for (size_t i = 0; i < stacks.size(); ++i) stacks[i].push_back(results[scan.carried + i].toTensor());
  }
  operands.resize(scan.carried);
  for (const std::vector<at::Tensor>& stack : stacks) operands.emplace_back(at::stack(stack));
  return operands;
}

}  // namespace

Values LowerControl(Context& context, const Control& control, const Values& operands, const LowerBody& lower) {
  if (control.kind == Control::Kind::kWhile) return Fresh(context, LowerWhile(context, control, operands, lower));
  if (control.kind == Control::Kind::kScan) return Fresh(context, LowerScan(context, control, operands, lower));
  const Values arguments(operands.begin() + 1, operands.end());
  const auto side = [&](const Tape& body) { return [&] { return Plain(context, lower(body, arguments)); }; };
  const lowering::Scalar condition = Resolve(context, operands.front()).as<lowering::Scalar>();
  return Fresh(context, Branch(context, condition, side(control.bodies.front()), side(control.bodies.back())));
}

std::vector<c10::IValue> RunControl(const Control& control, std::vector<c10::IValue> operands, const RunBody& run) {
  if (control.kind == Control::Kind::kScan) return RunScan(control, std::move(operands), run);
  if (control.kind == Control::Kind::kCond) {
    return run(operands.front().toBool() ? control.bodies.front() : control.bodies.back(),
               {operands.begin() + 1, operands.end()});
  }
  constexpr int kMaxTrips = 100'000;
  for (int trips = 0; run(control.bodies.front(), operands).at(0).toBool(); ++trips) {
    if (trips == kMaxTrips) throw EndlessLoop();
    const std::vector<c10::IValue> next = run(control.bodies.back(), operands);
    for (size_t i = 0; i < control.carried; ++i) operands[i] = next.at(i);
  }
  operands.resize(control.carried);
  return operands;
}

}  // namespace tsonnx::tape
