#include "lib/program/samples.h"

#include <ATen/ATen.h>
#include <ATen/CPUGeneratorImpl.h>

#include <array>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "lib/aten/aten_bridge.h"
#include "lib/program/arguments.h"
#include "lib/program/compare.h"
#include "lib/program/names.h"

namespace tsonnx::program {
namespace {

using lowering::Argument;
using Kind = Argument::Kind;

constexpr size_t kMaxAxesChangedAlone = 8;
constexpr int kSequenceLength = 3;
constexpr int64_t kGuessForAFactor = 3;  // the n of 16*n

c10::IValue ToIValue(const lowering::Value& value, ir::DType dtype) {
  if (const auto* text = value.get_if<std::string>()) return *text;
  if (value.is<lowering::Device>()) return at::Device(at::kCPU);
  const auto* number = value.get_if<lowering::Scalar>();
  if (number == nullptr) return {};
  if (dtype == ir::DType::kInt64) return *number->ToDim().known();
  return dtype == ir::DType::kBool ? c10::IValue(*number->known() != 0) : c10::IValue(*number->known());
}

// An archive stores only the shapes of its examples.
bool HasElements(const c10::IValue& example) {
  return example.isTensor() && example.toTensor().storage().data() != nullptr;
}

// In the order of the container's items, which a dict with strings for keys need not have.
std::vector<c10::IValue> ItemsFor(const Argument& container, const c10::IValue& value) {
  std::vector<c10::IValue> items = IsContainer(value) ? Items(value) : std::vector<c10::IValue>();
  ir::Require(IsContainer(value) && items.size() == container.items.size(), "'", container.name, "' must have ",
              container.items.size(), " items");
  for (size_t i = 0; value.isGenericDict() && i < container.keys.size(); ++i) {
    const auto* key = container.keys[i].get_if<std::string>();
    if (key == nullptr) continue;
    ir::Require(value.toGenericDict().contains(*key), "'", container.name, "' lacks the key '", *key, "'");
    items[i] = value.toGenericDict().at(*key);
  }
  return items;
}

class Sampler {
 public:
  Sampler(const Sizes& sizes, Filling filling, const Feeds& given) : sizes_(sizes), filling_(filling), given_(given) {}

  // `example` is None if the input was given as a spec.
  c10::IValue Make(const Argument& argument, const c10::TypePtr& type, const c10::IValue& example) {
    if (argument.is_input() && given_.contains(argument.name)) return Given(argument, given_.at(argument.name));
    switch (argument.kind) {
      case Kind::kWeight:
        return example;
      case Kind::kConstant:
        return ToIValue(argument.constant, argument.dtype);
      case Kind::kNumber:
        return Number(argument, example);
      case Kind::kTensor:
      case Kind::kSequence:
        return Tensors(argument, example);
      default:
        return Container(argument, WithoutOptional(type), example);
    }
  }

  Feeds TakeFeeds() { return std::move(feeds_); }

 private:
  c10::IValue Given(const Argument& argument, const c10::IValue& value) {
    if (value.isNone()) return feeds_[argument.name];
    if (argument.kind == Kind::kNumber) {
      const at::Tensor number = (feeds_[argument.name] = value).toTensor();
      if (argument.dtype == ir::DType::kBool) return number.item<bool>();
      return argument.dtype == ir::DType::kInt64 ? c10::IValue(number.item<int64_t>()) : number.item<double>();
    }
    std::vector<at::Tensor> tensors = value.isTensor() ? std::vector{value.toTensor()} : value.toTensorVector();
    for (at::Tensor& tensor : tensors) {
      tensor = tensor.detach().clone(at::MemoryFormat::Contiguous);
      if (ir::IsComplex(argument.dtype) && !tensor.is_complex()) tensor = at::view_as_complex(tensor);
    }
    return Feed(argument, tensors);
  }

  c10::IValue Feed(const Argument& argument, const std::vector<at::Tensor>& tensors) {
    std::vector<at::Tensor> stored;
    for (const at::Tensor& tensor : tensors) stored.push_back(AsStored(tensor).clone());
    feeds_[argument.name] = argument.kind == Kind::kSequence ? c10::IValue(stored) : stored.front();
    return argument.kind == Kind::kSequence ? c10::IValue(tensors) : tensors.front();
  }

  c10::IValue Number(const Argument& argument, const c10::IValue& example) {
    lowering::Value value = argument.constant;
    if (value.is<lowering::None>()) value = HasElements(example) ? example.toTensor().item<double>() : 2.0;
    c10::IValue number = ToIValue(value, argument.dtype);
    feeds_[argument.name] = c10::scalar_to_tensor(number.toScalar());
    return number;
  }

  c10::IValue Tensors(const Argument& argument, const c10::IValue& example) {
    if (argument.optional && filling_ != Filling::kExample && Draw({}, 2).item<bool>()) return feeds_[argument.name];
    std::vector<at::Tensor> tensors;
    for (int i = 0; i < (argument.kind == Kind::kSequence ? kSequenceLength : 1); ++i) {
      tensors.push_back(Tensor(argument, HasElements(example) ? example.toTensor().detach().cpu() : at::Tensor()));
    }
    return Feed(argument, tensors);
  }

  at::Tensor Tensor(const Argument& argument, const at::Tensor& example) {
    std::vector<int64_t> shape;
    shape.reserve(argument.axes.size());
    for (const Argument::Axis& axis : argument.axes) shape.push_back(std::max<int64_t>(SizeAt(axis, sizes_), 0));
    if (filling_ == Filling::kExample && example.defined() && example.sizes() == shape) return example.clone();
    const at::ScalarType dtype = aten::ToAten(argument.dtype);
    const bool is_integral = at::isIntegralType(dtype, /*includeBool=*/true);
    if (!example.defined() || example.numel() == 0) {
      return is_integral ? Draw(shape, 2).to(dtype) : at::randn(shape, random_, dtype);
    }
    if (is_integral && filling_ != Filling::kShuffled) return Repeated(example, shape);
    if (filling_ == Filling::kTiled) {
      const at::Tensor tiled = Repeated(example, shape);
      if (tiled.is_complex()) return tiled * 0.9;
      return at::where(tiled.eq(tiled.floor()), tiled, tiled * (1 - 0.1 * at::rand(shape, random_, dtype)));
    }
    const at::Tensor elements = example.flatten();
    at::Tensor drawn = elements.index({Draw({c10::multiply_integers(shape)}, elements.numel())}).view(shape);
    const bool is_placeholder = !is_integral && !example.is_quantized() && elements.eq(elements[0]).all().item<bool>();
    return is_placeholder ? drawn + at::rand(shape, random_, dtype) : drawn;
  }

  // Integers are masks, lengths and indices, whose order matters.
  at::Tensor Repeated(at::Tensor tensor, const std::vector<int64_t>& shape) const {
    for (int64_t axis = 0; axis < tensor.dim(); ++axis) {
      tensor = tensor.index_select(axis, at::arange(shape[axis]).remainder(tensor.size(axis)));
    }
    if (filling_ != Filling::kSmallIndices || sizes_.empty() || tensor.scalar_type() == at::kBool)
      return tensor.clone();
    return tensor.clamp(0, std::max<int64_t>(std::ranges::min(std::views::values(sizes_)) - 1, 0));
  }

  c10::IValue Container(const Argument& argument, const c10::TypePtr& type, const c10::IValue& example) {
    std::vector<c10::IValue> items =
        example.isNone() ? std::vector<c10::IValue>(argument.items.size()) : ItemsFor(argument, example);
    for (size_t i = 0; i < items.size(); ++i) items[i] = Make(argument.items[i], ItemType(type, i), items[i]);
    if (const c10::ClassTypePtr script_class = AsScriptClass(type)) {
      const auto instance = c10::ivalue::Object::create(script_class, items.size());
      for (size_t i = 0; i < items.size(); ++i) instance->setSlot(i, items[i]);
      return instance;
    }
    if (argument.kind == Kind::kTuple) return c10::ivalue::Tuple::create(std::move(items));
    if (argument.kind == Kind::kList) {
      c10::impl::GenericList list(ItemType(type, 0));
      for (const c10::IValue& item : items) list.push_back(item);
      return list;
    }
    const bool is_typed = type->kind() == c10::TypeKind::DictType;
    c10::impl::GenericDict dict(is_typed ? type->containedType(0) : c10::AnyType::get(), ItemType(type, 0));
    for (size_t i = 0; i < items.size(); ++i) {
      const auto* number = argument.keys[i].get_if<lowering::Scalar>();
      dict.insert(ToIValue(argument.keys[i], number != nullptr ? number->dtype() : ir::DType::kInt64), items[i]);
    }
    return dict;
  }

  at::Tensor Draw(at::IntArrayRef shape, int64_t below) { return at::randint(below, shape, random_, at::kLong); }

  const Sizes& sizes_;
  Filling filling_;
  const Feeds& given_;
  at::Generator random_ = at::detail::createCPUGenerator(static_cast<uint64_t>(filling_));
  Feeds feeds_;
};

}  // namespace

std::vector<Sizes> StartingSizes(const Inputs& inputs) {
  std::vector<Argument> arguments = inputs.arguments;
  std::vector<Sizes> candidates;
  for (const int64_t guess : {5, 32, 224}) {
    Sizes sizes = ExampleSizes(arguments);
    const auto propose = [&](const std::string& name, int64_t size) {
      const ir::Bounds range = inputs.ranges.at(name);
      sizes.try_emplace(name, std::clamp(size, range.lower, range.upper));
    };
    for (const Argument* leaf : Leaves(arguments)) {
      for (size_t i = 0; i < leaf->axes.size(); ++i) {
        const Argument::Axis& axis = leaf->axes[i];
        const bool looks_like_batch = i == 0 && leaf->axes.size() > 1;
        if (!axis.name.empty() && !axis.formula) propose(axis.name, looks_like_batch ? 2 : guess);
      }
    }
    for (const auto& [name, range] : inputs.ranges) propose(name, kGuessForAFactor);
    if (candidates.empty() || candidates.back() != sizes) candidates.push_back(std::move(sizes));
  }
  return candidates;
}

std::vector<Sizes> OtherSizes(const Sizes& start, const Ranges& ranges) {
  std::vector<Sizes> others;
  const auto add = [&](const Sizes& sizes) {
    if (sizes != start && std::ranges::find(others, sizes) == others.end()) others.push_back(sizes);
  };
  // Doubling keeps whatever divisibility the model asks for.
  for (const auto& [factor, offset] : {std::pair{0, 1}, {1, 3}, {2, 0}}) {
    Sizes together = start;
    size_t changed = 0;
    for (const auto& [name, size] : start) {
      together[name] = std::clamp(size * factor + offset, ranges.at(name).lower, ranges.at(name).upper);
      Sizes alone = start;
      alone[name] = together[name];
      if (changed++ < kMaxAxesChangedAlone) add(alone);
    }
    add(together);
  }
  return others;
}

std::string ToString(const Sizes& sizes) {
  return sizes.empty() ? "the declared sizes" : absl::StrJoin(sizes, ", ", absl::PairFormatter("="));
}

std::string DeclaredType(const Argument& input) {
  const auto append = [](std::string* text, const Argument::Axis& axis) {
    absl::StrAppend(text, axis.name.empty() ? absl::StrCat(*axis.size) : axis.name);
  };
  return absl::StrCat(input.dtype, "[", absl::StrJoin(input.axes, ",", append), "]");
}

void Flatten(const Argument& argument, const c10::IValue& value, Feeds& feeds) {
  if (argument.is_input()) {
    feeds[argument.name] = value.isScalar() ? c10::scalar_to_tensor(value.toScalar()) : value;
  } else if (!argument.items.empty()) {
    const std::vector<c10::IValue> items = ItemsFor(argument, value);
    for (size_t i = 0; i < items.size(); ++i) Flatten(argument.items[i], items[i], feeds);
  }
}

double ElementsAt(const Inputs& inputs, const Sizes& sizes) {
  std::vector<Argument> arguments = inputs.arguments;
  double total = 0;
  for (const Argument* leaf : Leaves(arguments)) {
    double elements = 1;
    for (const auto& axis : leaf->axes) elements *= static_cast<double>(std::max<int64_t>(SizeAt(axis, sizes), 1));
    total += elements;
  }
  return total;
}

bool TrustsItsOperands(std::string_view op) {
  constexpr std::array kWords = {"segment_reduce", "lu_unpack", "lu_solve", "ldl_solve",
                                 "embedding_bag",  "ctc_loss",  "sparse"};
  constexpr std::array kCheckedLibraries = {"aten::", "prim::", "prims::", "quantized", "onnx::", "torchvision::nms"};
  return std::ranges::any_of(kWords, [&](const char* word) { return absl::StrContains(op, word); }) ||
         std::ranges::none_of(kCheckedLibraries, [&](const char* prefix) { return op.starts_with(prefix); });
}

Sample MakeSample(const Interface& interface, const Inputs& inputs, const Sizes& sizes, Filling filling,
                  const Feeds& given) {
  Sampler sampler(sizes, filling, given);
  Sample sample;
  for (const Parameter& parameter : interface.parameters) {
    const size_t i = sample.arguments.size();
    if (i >= inputs.arguments.size()) {
      sample.arguments.push_back(*parameter.default_value);
      continue;
    }
    sample.arguments.push_back(sampler.Make(inputs.arguments[i], parameter.type, inputs.examples[i]));
  }
  sample.feeds = sampler.TakeFeeds();
  return sample;
}

}  // namespace tsonnx::program
