#include "lib/verify/trials.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>

#include <numeric>
#include <set>

#include "absl/strings/match.h"
#include "lib/aten/aten_bridge.h"
#include "lib/program/names.h"
#include "lib/verify/branch_sizes.h"

namespace tsonnx::verify {
namespace {

using lowering::Argument;
using program::Filling;
using program::Sizes;

constexpr size_t kMaxInputsChangedAlone = 16;
constexpr int64_t kAlwaysAffordableSize = 1024;
constexpr ir::Bounds kWideIntegers = {-128, 255};
constexpr int64_t kLargestSteeringInteger = 9;

at::Generator Seeded(const at::Tensor& like, std::string_view name) {
  return at::detail::createCPUGenerator(std::accumulate(name.begin(), name.end(), static_cast<uint64_t>(like.numel()),
                                                        [](uint64_t seed, char c) { return seed * 31 + c; }));
}

// Of a tensor, or of each in a list.
c10::IValue Mapped(const c10::IValue& value, const std::function<at::Tensor(const at::Tensor&)>& change) {
  if (!value.isList()) return value.isNone() ? value : change(value.toTensor());
  std::vector<at::Tensor> items = value.toTensorVector();
  std::ranges::transform(items, items.begin(), change);
  return items;
}

// Drawing from an example repeats its values, and ONNX does not say how most operators break a tie.
at::Tensor Untied(const at::Tensor& drawn, std::string_view name) {
  if (!drawn.is_floating_point()) return drawn;
  const at::Tensor factors = 1 - 0.05 * at::rand(drawn.sizes(), Seeded(drawn, name), at::kDouble);
  return at::where(drawn.eq(drawn.floor()), drawn, (drawn * factors).to(drawn.scalar_type()));
}

// As far as the dtype holds them, with both ends among them.
at::Tensor Between(ir::Bounds range, const at::Tensor& like, std::string_view name) {
  const ir::DType dtype = aten::FromAten(like.scalar_type());
  const auto lower = static_cast<int64_t>(std::max(static_cast<double>(range.lower), ir::Lowest(dtype)));
  const auto upper = static_cast<int64_t>(std::min(static_cast<double>(range.upper), ir::Highest(dtype)));
  at::Tensor values = at::randint(lower, upper + 1, {like.numel()}, Seeded(like, name), at::kLong);
  if (values.numel() > 2) values[2] = lower;
  if (values.numel() > 0) values[values.numel() > 1 ? 1 : 0] = upper;
  return values.view(like.sizes()).to(like.scalar_type());
}

// Each row ends with the opposite of what it begins with, as if it were padded.
at::Tensor CutShort(const at::Tensor& mask, std::string_view name) {
  if (mask.dim() == 0 || mask.size(-1) < 2) return mask;
  const at::Tensor first = mask.narrow(-1, 0, 1).ne(0);
  const at::Tensor ends = at::randint(1, mask.size(-1), first.sizes(), Seeded(mask, name), at::kLong);
  return at::where(at::arange(mask.size(-1)) >= ends, ~first, mask.ne(0)).to(mask.scalar_type());
}

}  // namespace

Planner::Planner(const program::Program& program, const program::Inputs& inputs, const Traits& traits, bool is_fragile)
    : program_(program), inputs_(inputs), traits_(traits), is_fragile_(is_fragile) {
  std::vector<Argument> arguments = inputs.arguments;
  for (const Argument* leaf : program::Leaves(arguments)) {
    if (!ir::IsQuantized(leaf->dtype)) leaves_.push_back(*leaf);
  }
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!inputs.examples[i].isNone()) program::Flatten(arguments[i], inputs.examples[i], examples_);
  }
  std::erase_if(examples_, [](const auto& entry) {
    return !entry.second.isTensor() || entry.second.toTensor().storage().data() == nullptr;
  });
}

Candidate Planner::Drawing(const Sizes& sizes, Filling filling, Edit edit) const {
  return [this, sizes, filling, edit = std::move(edit)] {
    program::Sample drawn = MakeSample(program_.interface(), inputs_, sizes, filling);
    if (!edit && !is_fragile_) return drawn;
    program::Feeds edited;
    for (const Argument& leaf : leaves_) {
      const auto untie = [&](const at::Tensor& tensor) { return Untied(tensor, leaf.name); };
      const c10::IValue& value = drawn.feeds.at(leaf.name);
      const bool has_ties = filling == Filling::kResampled && leaf.kind != Argument::Kind::kNumber;
      edited[leaf.name] = InOrder(leaf, edit ? edit(leaf, has_ties ? Mapped(value, untie) : value) : value);
    }
    return MakeSample(program_.interface(), inputs_, sizes, filling, edited);
  };
}

// Offsets that are repeated no longer rise, and PyTorch then reads memory that it has not written.
c10::IValue Planner::InOrder(const Argument& input, const c10::IValue& drawn) const {
  const auto example = examples_.find(input.name);
  if (!is_fragile_ || !ir::IsInteger(input.dtype) || !drawn.isTensor() || example == examples_.end()) return drawn;
  const at::Tensor& given = example->second.toTensor();
  const bool rises = given.dim() == 1 && given.equal(std::get<0>(given.sort()));
  return rises ? std::get<0>(drawn.toTensor().sort()) : drawn;
}

Use Planner::UseOf(const Argument& input) const {
  const auto use = traits_.inputs.find(input.name);
  return use != traits_.inputs.end() ? use->second : Use{.steers_sizes = true};
}

bool Planner::IsMask(const Argument& input) const {
  if (input.dtype == ir::DType::kBool) return true;
  const bool is_called_so = absl::StrContainsIgnoreCase(input.name, "mask");
  const auto example = examples_.find(input.name);
  if (example == examples_.end()) return is_called_so && ir::IsInteger(input.dtype);
  const at::Tensor& values = example->second.toTensor();
  return (is_called_so || ir::IsInteger(input.dtype)) && (values.eq(0) | values.eq(1)).all().item<bool>();
}

// Indices reach so much of their table, which is less than all if the model adds to them. Masks hold both values.
c10::IValue Planner::Covering(double share_of_rows, const Argument& input, const c10::IValue& drawn) const {
  if (is_fragile_ || input.kind == Argument::Kind::kNumber) return drawn;
  const std::optional<int64_t> rows = UseOf(input).rows;
  return Mapped(drawn, [&](const at::Tensor& tensor) {
    const bool is_named_mask = IsMask(input) && absl::StrContainsIgnoreCase(input.name, "mask");
    if (rows && !is_named_mask) {
      const auto last = static_cast<int64_t>(share_of_rows * static_cast<double>(*rows - 1));
      return share_of_rows > 0 ? Between({0, last}, tensor, input.name) : tensor;
    }
    return IsMask(input) ? CutShort(tensor, input.name) : tensor;
  });
}

Trial Planner::Example(const Sizes& sizes) const { return {sizes, "", {Drawing(sizes, Filling::kExample, nullptr)}}; }

Trial Planner::AtSizes(const Sizes& sizes) const {
  const auto covering = [&](double share) {
    return Drawing(sizes, Filling::kResampled, std::bind_front(&Planner::Covering, this, share));
  };
  const Edit as_drawn = [](const Argument&, const c10::IValue& drawn) { return drawn; };
  return {sizes,
          "",
          {covering(1), covering(0.75), covering(0), Drawing(sizes, Filling::kResampled, as_drawn),
           Drawing(sizes, Filling::kSmallIndices, nullptr), Drawing(sizes, Filling::kTiled, nullptr)}};
}

// The other inputs are as in the example.
Trial Planner::Changing(const Sizes& sizes, const Argument& input, const std::string& how,
                        const std::vector<std::function<c10::IValue(const c10::IValue&)>>& changes) const {
  Trial trial{sizes, absl::StrCat("with '", input.name, "' ", how)};
  for (const auto& change : changes) {
    trial.candidates.push_back(
        Drawing(sizes, Filling::kExample, [&input, change](const Argument& leaf, const c10::IValue& value) {
          return &leaf == &input ? change(value) : value;
        }));
  }
  return trial;
}

void Planner::AddValuesForInput(const Sizes& start, const Argument& input, std::vector<Trial>& trials) const {
  const auto add = [&](const std::string& how, const std::function<c10::IValue(const c10::IValue&)>& change) {
    trials.push_back(Changing(start, input, how, {change}));
  };
  if (input.optional) add("left out", [](const c10::IValue&) { return c10::IValue(); });
  for (const size_t length :
       input.kind == Argument::Kind::kSequence ? std::vector<size_t>{1, 2, 6} : std::vector<size_t>{}) {
    add(absl::StrCat("of length ", length), [length](const c10::IValue& list) {
      std::vector<at::Tensor> items = list.toTensorVector();
      while (items.size() < length) items.push_back(Untied(items[items.size() / 2], absl::StrCat(items.size())));
      items.resize(length);
      return items;
    });
  }
  if (!traits_.inputs.contains(input.name) && input.kind == Argument::Kind::kNumber) return;  // it is baked in
  if (input.dtype == ir::DType::kBool && input.kind != Argument::Kind::kSequence) {
    const auto is_single = [&](const Argument::Axis& axis) { return program::SizeAt(axis, start) == 1; };
    if (std::ranges::all_of(input.axes, is_single)) add("flipped", [](const auto& flag) { return ~flag.toTensor(); });
  } else if (input.kind == Argument::Kind::kNumber && !is_fragile_) {
    add("a little larger", [](const c10::IValue& number) { return number.toTensor() + 1; });
    add("negative", [](const c10::IValue& number) { return -1 - number.toTensor().abs(); });
    add("0", [](const c10::IValue& number) { return at::zeros_like(number.toTensor()); });
  } else if (ir::IsInteger(input.dtype) && !is_fragile_ && !IsMask(input) && !UseOf(input).rows) {
    const auto between = [&input](ir::Bounds range) {
      return [&input, range](const c10::IValue& value) {
        return Mapped(value, [&](const at::Tensor& like) { return Between(range, like, input.name); });
      };
    };
    const bool steers = UseOf(input).steers_sizes;
    const int64_t upper = steers ? kLargestSteeringInteger : kWideIntegers.upper;
    const int64_t shortest = start.empty() ? 2 : std::max<int64_t>(std::ranges::min(std::views::values(start)), 2);
    trials.push_back(Changing(start, input, "over a wide range",
                              {between({steers ? 0 : kWideIntegers.lower, upper}), between({0, upper}),
                               between({1, upper}), between({0, 3}), between({0, std::min(shortest - 1, upper)})}));
    if (!steers && !traits_.has_floats) add("over its dtype's range", between({-(1LL << 62), 1LL << 62}));
  }
}

Trial Planner::WithFloats(const Sizes& sizes, std::string what, double factor, bool as_magnitudes) const {
  const Edit scale = [=, this](const Argument& input, const c10::IValue& drawn) {
    if (!ir::IsFloating(input.dtype) || input.kind == Argument::Kind::kNumber || IsMask(input)) return drawn;
    return Mapped(drawn, [&](const at::Tensor& tensor) { return (as_magnitudes ? tensor.abs() : tensor) * factor; });
  };
  return {sizes, std::move(what), {Drawing(sizes, Filling::kExample, scale)}};
}

std::vector<Trial> Planner::OtherValues(const Sizes& start) const {
  std::vector<Trial> trials = {AtSizes(start)};
  size_t changed = 0;
  for (const Argument& input : leaves_) {
    const size_t before = trials.size();
    if (changed < kMaxInputsChangedAlone) AddValuesForInput(start, input, trials);
    changed += trials.size() > before ? 1 : 0;
  }
  const auto is_flag = [&](const Argument& input) {
    return input.dtype == ir::DType::kBool && input.axes.empty() && input.kind != Argument::Kind::kSequence &&
           traits_.inputs.contains(input.name);
  };
  if (std::ranges::count_if(leaves_, is_flag) > 1) {
    const Edit flip = [is_flag](const Argument& input, const c10::IValue& value) {
      return is_flag(input) ? ~value.toTensor() : value;
    };
    trials.push_back({start, "with all flags flipped", {Drawing(start, Filling::kExample, flip)}});
  }
  // Halves would overflow on one side only, and a quantized model clips.
  const Numerics whole = traits_.OfWhole();
  const bool takes_floats = std::ranges::any_of(leaves_, ir::IsFloating, &Argument::dtype);
  if (takes_floats && !is_fragile_ && !whole.is_quantized && !ir::IsHalf(whole.coarsest)) {
    trials.push_back(WithFloats(start, "with floats 8 times as large", 8, false));
  }
  if (traits_.has_branches && !is_fragile_) trials.push_back(WithFloats(start, "with negated floats", -1, false));
  return trials;
}

std::vector<Trial> Planner::OtherSizes(const Sizes& start, const ir::Model* graph) const {
  std::vector<Sizes> all = program::OtherSizes(start, inputs_.ranges);
  for (const auto& [axis, range] : inputs_.ranges) {
    if (range.upper > std::max(4 * start.at(axis), kAlwaysAffordableSize)) continue;
    Sizes longest = start;
    longest[axis] = range.upper;
    if (IsAffordable(inputs_, longest, start)) all.push_back(std::move(longest));
  }
  std::ranges::copy(program_.interface().sizes_of_other_sides, std::back_inserter(all));
  if (graph != nullptr) AddSizesOfBranches(*graph, inputs_, start, all);
  std::set<Sizes> seen = {start};
  std::vector<Trial> trials;
  for (const Sizes& sizes : all) {
    if (seen.insert(sizes).second) trials.push_back(AtSizes(sizes));
  }
  return trials;
}

std::vector<Trial> Planner::ExtremeValues(const Sizes& start) const {
  std::vector<Trial> trials;
  for (const double factor : is_fragile_ ? std::vector<double>{} : std::vector<double>{1, 0.1, 1000, -1, -1000}) {
    trials.push_back(WithFloats(start, absl::StrCat("with ", factor, " times the floats' magnitudes"), factor, true));
  }
  return trials;
}

}  // namespace tsonnx::verify
