#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <tsonnx/diagnostic.h>

#include <cstdint>
#include <filesystem>
#include <functional>
#include <iosfwd>
#include <memory>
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

// An exported model. It shares its weights with the module that it came from, so save it before they change.
class TSONNX_API Model {
 public:
  // The model at `path` is at all times the old one or the new one, whole, and keeps its mode and owner. An archive or
  // a checkpoint is never replaced.
  absl::Status Save(const std::filesystem::path& path, const SaveOptions& options = {}) const;

  // These two hold at most 2 GB. To call ToProto, include <onnx/onnx_pb.h> and link ONNX.
  absl::Status Write(std::ostream& stream) const;
  absl::StatusOr<onnx::ModelProto> ToProto() const;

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
