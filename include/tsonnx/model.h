#pragma once

#include <ATen/core/Tensor.h>
#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <c10/core/ScalarType.h>
#include <tsonnx/diagnostic.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

namespace onnx {
class ModelProto;
}

namespace tsonnx {

struct SaveOptions {
  bool external_data = false;  // put the weights in "<path>.data", as happens anyway over 2 GB

  // Called now and then on the saving thread. Returning false abandons the save.
  std::function<bool(uint64_t written, uint64_t total)> progress;
};

// An input or an output of a model. Of a sequence or an optional, it describes the tensors inside.
struct Port {
  struct Axis {
    std::optional<int64_t> size;
    std::string name;  // of a dynamic axis, if it has one
  };

  std::string name;
  c10::ScalarType dtype;
  std::optional<std::vector<Axis>> shape;  // none if the rank is known only at run time
  bool is_sequence = false;
  bool is_optional = false;
};

// An exported model. It shares its weights with the module or archive that it came from, so save it before they change.
class TSONNX_API Model {
 public:
  // The model at `path` is at all times the old one or the new one, whole, and keeps its mode and owner. An archive or
  // a checkpoint is never replaced.
  absl::Status Save(const std::filesystem::path& path, const SaveOptions& options = {}) const;

  // These two hold at most 2 GB. ToProto parses with your own ONNX, of any version: include its header and link it.
  absl::Status Write(std::ostream& stream) const;
  template <typename Proto = onnx::ModelProto>
  absl::StatusOr<Proto> ToProto() const {
    std::ostringstream stream;
    if (absl::Status status = Write(stream); !status.ok()) return status;
    Proto proto;
    if (!proto.ParseFromString(std::move(stream).str())) return absl::DataLossError("protobuf cannot parse the model");
    return proto;
  }

  std::vector<Port> inputs() const;
  std::vector<Port> outputs() const;
  // The first value of each input for the state. Save writes them to "<path>.state.safetensors".
  std::map<std::string, at::Tensor> initial_state() const;

  const std::vector<Diagnostic>& warnings() const;

  // What the file takes for granted about its inputs, such as that a check which raises always passes.
  const std::vector<Diagnostic>& assumptions() const;

 private:
  friend struct api::Access;
  struct Impl;
  explicit Model(std::shared_ptr<const Impl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<const Impl> impl_;
};

}  // namespace tsonnx
