// What a program sees of where and how it runs: inference on dense CPU tensors, without autograd or autocast.

#include <string>

#include "absl/strings/numbers.h"
#include "lib/lowering/torch_codes.h"
#include "symbolics/common/prelude.h"
#include "symbolics/common/python_values.h"
#include "symbolics/common/torch_version.h"

namespace tsonnx::symbolics::execution_mode {
namespace {

using python::IsInsideTorch;

constexpr int64_t kNoDeviceIndex = -1;

// The same result whatever the arguments are.
void Answer(Registry& registry, Keys keys, const Value& answer) {
  const auto symbolic = [=](Call& call) {
    for (const Schema::Argument& argument : call.schema().arguments) call.ignore({argument.name});
    return answer;
  };
  registry.Add(keys, symbolic).OnHeap();
}

// nn.MultiheadAttention and nn.TransformerEncoder have a fast path through nested tensors and fused kernels, which they
// leave under autocast. They alone are told that it is on.
bool IsChoosingFastPath(Call& call) {
  return IsInsideTorch(call, "nn.modules.transformer") || IsInsideTorch(call, "nn.modules.activation");
}

Value MaskSuitsNestedTensor(Call& call) {
  Require(IsChoosingFastPath(call), "ONNX has no nested tensors");
  call.ignore({"t", "mask"});
  return false;
}

Value NewDevice(Call& call) {
  return Device{call.size() == 1 ? call.string("a") : absl::StrCat(call.string("type"), ":", call.integer("index"))};
}

Value DeviceType(Call& call) {
  const std::string& name = call.value("self").as<Device>().type;
  return name.substr(0, name.find(':'));
}

Value DeviceIndex(Call& call) {
  const std::string& name = call.value("self").as<Device>().type;
  int64_t index = 0;
  return absl::SimpleAtoi(name.substr(name.find(':') + 1), &index) ? Value(index) : None{};
}

}  // namespace

void Register(Registry& registry) {
  Answer(registry, {"prim::is_cpu", "aten::is_scripting", "aten::is_leaf"}, true);
  if (IsTorchAtLeast(2, 15)) Answer(registry, {"aten::_is_tracing"}, false);
  Answer(registry,
         {"aten::is_grad_enabled",
          "prim::requires_grad",
          "aten::retains_grad",
          "aten::is_autocast_cpu_enabled",
          "aten::_get_tracing_state",
          "aten::has_torch_function",
          "prim::is_cuda",
          "prim::is_xpu",
          "prim::is_mps",
          "prim::is_xla",
          "prim::is_ipu",
          "prim::is_mtia",
          "prim::is_maia",
          "prim::is_vulkan",
          "prim::is_meta",
          "prim::is_mkldnn",
          "prim::is_nested",
          "prim::is_sparse",
          "prim::is_sparse_csr",
          "aten::is_pinned",
          "aten::is_distributed",
          "aten::is_vulkan_available"},
         false);
  Answer(registry,
         {"aten::set_grad_enabled", "aten::retain_grad", "aten::_print", "profiler::_record_function_exit",
          "profiler::_record_function_exit._RecordFunction"},
         None{});
  Answer(registry, {"profiler::_record_function_enter", "profiler::_record_function_enter_new"},
         Record{.type = "a profiler range"});
  Answer(registry, {"prim::layout"}, kStridedLayout);
  Answer(registry, {"prim::device"}, Device{});
  Answer(registry, {"aten::get_device"}, kNoDeviceIndex);

  registry.Add("aten::is_autocast_enabled", IsChoosingFastPath);
  registry.Add("aten::_nested_tensor_from_mask_left_aligned", MaskSuitsNestedTensor).OnHeap();

  registry.Add({"aten::device", "aten::device.with_index"}, NewDevice);
  registry.Add("prim::type", DeviceType);
  registry.Add("prim::index", DeviceIndex);
}

}  // namespace tsonnx::symbolics::execution_mode
