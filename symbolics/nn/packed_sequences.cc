#include <algorithm>
#include <memory>

#include "lib/ir/markers.h"
#include "lib/lowering/context.h"
#include "symbolics/common/packing.h"
#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics::packed_sequences {
namespace {

// Lets the Gather fixup find the reads of batch_sizes[0].
Tensor MarkBatchSizes(const Tensor& batch_sizes, const Tensor& input, int64_t batch_axis) {
  if (batch_sizes.constant() != nullptr) return batch_sizes;
  Context& context = input.context();
  return {context, context.builder()
                       .EmitTyped(ir::kBatchSizesOp, {batch_sizes.value(), input.value()}, {{"axis", batch_axis}},
                                  {batch_sizes.value()->type})
                       .front()};
}

Value PackPaddedSequence(Call& call) {
  const Tensor input = call.tensor("input");
  const Tensor lengths = call.tensor("lengths");
  const int64_t batch_axis = call.flag("batch_first") ? 0 : 1;
  RaiseUnless(input.rank() >= 2, "the input must have a time axis and a batch axis");
  RaiseUnless(lengths.rank() == 1 && lengths.dtype() == kInt64, "lengths must be a 1-d int64 tensor");
  const Dim batch = input.size(batch_axis);
  RaiseUnless(Possibly(Equal(lengths.size(0), batch)), "there are ", lengths.size(0), " lengths for a batch of ",
              batch);

  const auto packing =
      std::make_shared<Packing>(AssumeShape(lengths, {batch}), Scalar::Of(Select(lengths, 0, 0)).ToDim());
  const Tensor padded = Narrow(MoveAxis(input, batch_axis, 1), 0, 0, packing->steps);
  return Tuple{{packing->Pack(padded, /*zero_padded=*/false),
                MarkBatchSizes(packing->BatchSizes(), input, batch_axis).WithNote(packing)}};
}

Value PadPackedSequence(Call& call) {
  const Packing packing = Packing::Of(call.tensor("batch_sizes"));
  const Scalar padding = call.scalar("padding_value");
  const Dim total = call.dim("total_length");  // or not positive, for the longest length
  RaiseUnless(!Provably(Greater(total, 0)) || Possibly(GreaterOrEqual(total, packing.steps)), "total_length is ", total,
              ", but the longest sequence has ", packing.steps, " steps");
  Tensor padded = packing.Unpack(call.tensor("data"), padding);
  if (Possibly(Greater(total, 0))) padded = PadAxis(padded, 0, 0, Max(total - packing.steps, 0), padding);
  return Tuple{{call.flag("batch_first") ? Transpose(padded, 0, 1) : padded, packing.lengths}};
}

Value PadSequence(Call& call) {
  Tensors sequences = call.tensors("sequences");
  const Scalar padding = call.scalar("padding_value");
  const std::string& side = call.string("padding_side");
  RaiseUnless(!sequences.empty(), "received an empty list of sequences");
  RaiseUnless(side == "left" || side == "right", "padding_side must be 'left' or 'right', not '", side, "'");
  Dim longest = 0;
  for (const Tensor& sequence : sequences) longest = Max(longest, sequence.size(0));
  for (Tensor& sequence : sequences) {
    const Dim missing = longest - sequence.size(0);
    const Dim before = side == "left" ? missing : 0;
    sequence = PadAxis(Cast(sequence, sequences.front().dtype()), 0, before, missing - before, padding);
  }
  return Stack(sequences, call.flag("batch_first") ? 0 : 1);
}

}  // namespace

void Register(Registry& registry) {
  registry.Add("aten::_pack_padded_sequence", PackPaddedSequence).WithContiguousResult();
  registry.Add("aten::_pad_packed_sequence", PadPackedSequence).WithContiguousResult(false);
  registry.Add("aten::pad_sequence", PadSequence).WithContiguousResult();
}

}  // namespace tsonnx::symbolics::packed_sequences
