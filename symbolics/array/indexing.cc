// Advanced indexing: x[i, :, mask], and assignment to it.

#include <algorithm>
#include <ranges>
#include <utility>

#include "symbolics/common/movement.h"
#include "symbolics/common/prelude.h"

namespace tsonnx::symbolics::indexing {
namespace {

using Subscripts = std::vector<std::optional<Tensor>>;

bool IsMask(const Tensor& index) { return index.dtype() == kBool || index.dtype() == kUInt8; }

void CheckMask(const Tensor& x, const Tensor& mask, int64_t axis) {
  Require(mask.rank() > 0, "a 0-d mask is not supported as an index");
  RaiseUnless(axis + mask.rank() <= x.rank(), "too many indices for a tensor with ", x.rank(), " axes");
  for (int64_t i = 0; i < mask.rank(); ++i) {
    RaiseUnless(Possibly(Equal(mask.size(i), x.size(axis + i))), "the mask of shape ", ir::ToString(mask.shape()),
                " does not match the indexed tensor of shape ", ir::ToString(x.shape()));
  }
}

// Subscripts that are one mask and otherwise only colons.
struct LoneMask {
  Tensor mask;
  int64_t axis;  // the first that it covers
};

std::optional<LoneMask> FindLoneMask(const Tensor& x, const Subscripts& subscripts) {
  std::optional<LoneMask> found;
  for (int64_t axis = 0; axis < std::ssize(subscripts); ++axis) {
    const std::optional<Tensor>& subscript = subscripts[axis];
    if (!subscript) continue;
    if (found || !IsMask(*subscript)) return std::nullopt;
    CheckMask(x, *subscript, axis);
    found = {.mask = Cast(*subscript, kBool), .axis = axis};
  }
  return found;
}

// The elements of a tensor that subscripts pick. A mask counts as one index for each of its axes.
class Selection {
 public:
  Selection(const Tensor& x, const Subscripts& subscripts) : x_(x) {
    int64_t axis = 0;
    for (const std::optional<Tensor>& subscript : subscripts) {
      if (!subscript) {
        ++axis;
        continue;
      }
      RaiseUnless(IsMask(*subscript) || ir::IsInteger(subscript->dtype()), "a ", subscript->dtype(),
                  " tensor is no index");
      if (IsMask(*subscript)) CheckMask(x, *subscript, axis);
      for (Tensor& index :
           IsMask(*subscript) ? Rows(NonZeroCoordinates(*subscript)) : Tensors{Cast(*subscript, kInt64)}) {
        axes_.push_back(axis++);
        indices_.push_back(std::move(index));
      }
    }
    RaiseUnless(axis <= x.rank(), "too many indices for a tensor with ", x.rank(), " axes");
    Require(!axes_.empty(), "at least one index must be a tensor");
    index_shape_ = CommonShape(indices_);
  }

  Tensor Read() const {
    if (axes_.size() == 1) return Gather(x_, axes_.front(), indices_.front());
    return Permute(Emit("GatherND", {IndexedAxesFirst(), Coordinates()}), InversePermutation(IndexAxesOfResultFirst()));
  }

  Tensor Write(const Tensor& values, bool accumulate) const {
    const std::string_view reduction = accumulate ? "add" : "none";
    const Dims shape = ResultShape();
    const Tensor spread = BroadcastTo(Squeeze(values, AxisRange(0, values.rank() - std::ssize(shape))), shape);
    const int64_t index_rank = std::ssize(index_shape_);
    if (axes_.size() == 1) {
      const int64_t axis = axes_.front();
      return ScatterAlong(x_, axis, Flatten(indices_.front()), MergeAxes(spread, axis, axis + index_rank), reduction);
    }
    const Tensor target = IndexedAxesFirst();
    const Tensor updates = Permute(spread, IndexAxesOfResultFirst());
    const auto restore = [&](const Tensor& result) {
      return Permute(result, InversePermutation(AxesFirst(axes_, x_.rank())));
    };
    if (!accumulate) return restore(Emit("ScatterND", {target, Coordinates(), updates}));
    const Tensor rows = MergeAxes(target, 0, std::ssize(axes_));
    return restore(
        Reshape(ScatterAlong(rows, 0, RowNumbers(), MergeAxes(updates, 0, index_rank), reduction), target.shape()));
  }

  // Brings each index into range, for which an empty axis grows by one element.
  void Clamp() {
    for (size_t i = 0; i < axes_.size(); ++i) {
      x_ = PadAxis(x_, axes_[i], 0, 1 - Min(x_.size(axes_[i]), 1));
      const Dim size = x_.size(axes_[i]);
      indices_[i] = Minimum(Maximum(indices_[i], -size), size - 1);
    }
  }

 private:
  // The axes of the indices take the place of the indexed ones if those are adjacent, and come first otherwise.
  int64_t PlaceInResult() const { return axes_.back() - axes_.front() + 1 == std::ssize(axes_) ? axes_.front() : 0; }

  Dims ResultShape() const {
    Dims others = x_.shape();
    for (const int64_t axis : std::views::reverse(axes_)) others.erase(others.begin() + axis);
    return Spliced(others, PlaceInResult(), PlaceInResult(), index_shape_);
  }

  Ints IndexAxesOfResultFirst() const {
    const int64_t index_rank = std::ssize(index_shape_);
    return AxesFirst(AxisRange(PlaceInResult(), PlaceInResult() + index_rank),
                     x_.rank() - std::ssize(axes_) + index_rank);
  }

  Tensor IndexedAxesFirst() const { return Permute(x_, AxesFirst(axes_, x_.rank())); }

  Tensor Coordinates() const {
    Tensors spread;
    for (const Tensor& index : indices_) spread.push_back(BroadcastTo(index, index_shape_));
    return Stack(spread, -1);
  }

  // The indices as one flat index, into the indexed axes taken as one.
  Tensor RowNumbers() const {
    Tensor row = indices_.front();  // a negative one stays right, as it counts from the end of all rows
    for (size_t i = 1; i < axes_.size(); ++i) {
      const Tensor size = IntTensor(x_.context(), x_.size(axes_[i]));
      row = row * size + Where(indices_[i] < 0, indices_[i] + size, indices_[i]);
    }
    return Flatten(row);
  }

  Tensor x_;
  Ints axes_;
  Tensors indices_;
  Dims index_shape_;
};

Value Index(Call& call) {
  const Tensor self = call.tensor("self");
  const Subscripts subscripts = call.optional_tensors("indices");
  if (const auto lone = FindLoneMask(self, subscripts)) {
    const auto& [mask, axis] = *lone;
    return Emit("Compress", {MergeAxes(self, axis, axis + mask.rank()), Flatten(mask)}, {{"axis", axis}});
  }
  return Selection(self, subscripts).Read();
}

// Assigned values may have leading axes of size 1 to spare.
Tensor AssignedValues(Call& call) {
  const Tensor values = Cast(call.tensor("values"), call.tensor("self").dtype());
  int64_t spare = 0;
  while (spare < values.rank() && values.size(spare) == 1) ++spare;
  return Squeeze(values, AxisRange(0, spare));
}

Value IndexPut(Call& call) {
  call.ignore({"unsafe"});
  const Tensor self = call.tensor("self");
  const Subscripts subscripts = call.optional_tensors("indices");
  const Tensor values = AssignedValues(call);
  const bool accumulate = call.flag("accumulate");
  const std::optional<LoneMask> lone = FindLoneMask(self, subscripts);
  if (!lone) return Selection(self, subscripts).Write(values, accumulate);

  const auto& [mask, axis] = *lone;
  const int64_t end = axis + mask.rank();
  if (values.rank() <= self.rank() - end) {  // so they are the same wherever the mask holds
    const Tensor assigned = !accumulate ? values : Binary(self.dtype() == kBool ? "Or" : "Add", self, values);
    return AssumeShape(Where(Unsqueeze(mask, AxisRange(mask.rank(), self.rank() - axis)), assigned, self),
                       self.shape());
  }
  Subscripts flat(axis);
  flat.emplace_back(Flatten(mask));
  return Reshape(Selection(MergeAxes(self, axis, end), flat).Write(values, accumulate), self.shape());
}

// Where the mask is false, the indices may be anything.
Selection MaskedSelection(Call& call) {
  Selection selection(call.tensor("self"), call.optional_tensors("indices"));
  selection.Clamp();
  return selection;
}

Value MaskedIndex(Call& call) {
  return Where(Cast(call.tensor("mask"), kBool), MaskedSelection(call).Read(), call.scalar("fill"));
}

Value MaskedAccumulate(Call& call) {
  const Tensor self = call.tensor("self");
  Tensor result = MaskedSelection(call).Write(Where(Cast(call.tensor("mask"), kBool), AssignedValues(call), 0), true);
  for (int64_t axis = 0; axis < self.rank(); ++axis) result = Narrow(result, axis, 0, self.size(axis));
  return result;
}

}  // namespace

void Register(Registry& registry) {
  registry
      .Add({"aten::index.Tensor", "aten::index.Tensor_hacked_twin", "aten::_unsafe_index.Tensor",
            "aten::_unsafe_index.Tensor_hacked_twin"},
           Index)
      .MovingData();
  registry
      .Add({"aten::index_put", "aten::index_put.hacked_twin", "aten::_unsafe_index_put",
            "aten::_unsafe_index_put.hacked_twin", "aten::_index_put_impl", "aten::_index_put_impl_.hacked_twin"},
           IndexPut)
      .MovingData({"self", "values"});
  registry.Add("aten::_unsafe_masked_index", MaskedIndex);
  registry.Add("aten::_unsafe_masked_index_put_accumulate", MaskedAccumulate);
}

}  // namespace tsonnx::symbolics::indexing
