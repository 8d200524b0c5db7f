#pragma once

#include <ATen/core/ivalue.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

namespace tsonnx::testing {

// A serialised model in ONNX Runtime. Values are tensors, lists of tensors, or None for an empty Optional.
class Runtime {
 public:
  explicit Runtime(const std::string& model);
  ~Runtime();

  // Inputs that the model lacks are passed over. A complex input goes in as pairs.
  std::vector<c10::IValue> Run(const std::map<std::string, c10::IValue>& inputs);

 private:
  struct Session;
  std::unique_ptr<Session> session_;
};

}  // namespace tsonnx::testing
