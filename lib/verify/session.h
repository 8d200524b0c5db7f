#pragma once

#include <ATen/core/ivalue.h>

#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "lib/program/samples.h"

namespace tsonnx::verify {

// An ONNX file in ONNX Runtime, which is loaded on first use. Every failure is a refusal.
class Session {
 public:
  struct Settings {
    std::filesystem::path library;  // by default $TSONNX_ONNXRUNTIME, or libonnxruntime.so.1
    int threads = 0;                // by default one for each core
    bool optimize = true;
    std::vector<std::filesystem::path> operator_libraries;
    bool exact_integer_sums = false;  // which processors without VNNI do not make by default
  };

  Session(const std::filesystem::path& file, const Settings& settings);
  Session(std::span<const char> model, const Settings& settings);
  ~Session();
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  // Only a plain tensor has its dtype and axes filled in.
  const std::vector<lowering::Argument>& inputs() const { return inputs_; }

  std::string Metadata(const char* key) const;  // empty if there is none

  // Ignores feeds that the file has no input for.
  std::vector<program::NamedValue> Run(const program::Feeds& feeds) const;

 private:
  struct Handles;
  template <typename... Source>
  void Open(const std::string& name, const Settings& settings, const Source&... source);

  std::unique_ptr<Handles> handles_;
  std::vector<lowering::Argument> inputs_;
};

// By way of a temporary file, since the model may be larger than protobuf can hold.
std::unique_ptr<Session> OpenInRuntime(const ir::Model& model, const Session::Settings& settings);

}  // namespace tsonnx::verify
