#pragma once

#include <ATen/core/ivalue.h>

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "lib/lowering/signature.h"

namespace tsonnx::verify {

// A tensor, a list of tensors for a sequence, or None for an empty Optional.
struct NamedValue {
  std::string name;
  c10::IValue value;
};
using Feeds = std::map<std::string, c10::IValue>;

// An ONNX file in ONNX Runtime, which is loaded on first use. Every failure is a refusal.
class Session {
 public:
  Session(const std::filesystem::path& file, const std::filesystem::path& library);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  // Only a plain tensor has its dtype and axes filled in.
  const std::vector<lowering::Argument>& inputs() const { return inputs_; }

  // Ignores feeds that the file has no input for.
  std::vector<NamedValue> Run(const Feeds& feeds) const;

 private:
  struct Handles;
  std::unique_ptr<Handles> handles_;
  std::vector<lowering::Argument> inputs_;
};

}  // namespace tsonnx::verify
