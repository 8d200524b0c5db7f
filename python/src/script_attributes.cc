#include "python/src/script_attributes.h"

#include <torch/csrc/jit/api/module.h>

namespace tsonnx {
namespace {

// What the attributes of a script module, and of all inside it, are bound to.
class ScriptAttributes {
 public:
  explicit ScriptAttributes(const torch::jit::Module& root) {
    for (const torch::jit::Module& module : root.modules())
      saved_.emplace_back(module._ivalue(), module._ivalue()->slots());
    Restore();
  }

  // The module gets copies of the lists and dicts, so that those saved stay as they are.
  void Restore() const {
    for (const auto& [object, slots] : saved_) {
      for (size_t i = 0; i < slots.size(); ++i) {
        const c10::IValue& slot = slots[i];
        object->setSlot(i, slot.isList()          ? slot.toList().copy()
                           : slot.isGenericDict() ? slot.toGenericDict().copy()
                                                  : slot);
      }
    }
  }

  std::vector<at::Tensor> AllTensors() const {
    std::vector<at::Tensor> tensors;
    for (const auto& [object, slots] : saved_) {
      for (const c10::IValue& slot : slots) {
        for (const c10::IValue& item : slot.isList() ? slot.toListRef() : c10::ArrayRef(slot)) {
          if (item.isTensor() && item.toTensor().defined()) tensors.push_back(item.toTensor());
        }
      }
    }
    return tensors;
  }

 private:
  std::vector<std::pair<c10::intrusive_ptr<c10::ivalue::Object>, std::vector<c10::IValue>>> saved_;
};

}  // namespace

void BindScriptAttributes(py::module_& module) {
  py::class_<ScriptAttributes>(module, "ScriptAttributes")
      .def(py::init<const torch::jit::Module&>())
      .def("restore", &ScriptAttributes::Restore)
      .def("tensors", &ScriptAttributes::AllTensors);
}

}  // namespace tsonnx
