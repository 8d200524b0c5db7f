#pragma once

#include <tsonnx/export.h>

#include <utility>

namespace tsonnx::api {

// What the public classes keep from their users.
struct Access {
  using ModelImpl = Model::Impl;
  using ValueImpl = custom::Value::Impl;
  using BuilderImpl = custom::Builder::Impl;
  using GraphEditor = custom::Graph::Editor;

  template <typename Public, typename... Parts>
  static Public Wrap(Parts... parts) {
    return Public(std::move(parts)...);
  }
  template <typename Public>
  static auto& Impl(const Public& object) {
    return *object.impl_;
  }

  static bool IsSpec(const Input& input) { return input.kind_ == Input::Kind::kSpec; }
  static bool IsConstant(const Input& input) { return input.kind_ == Input::Kind::kConstant; }
  // The example, the constant, or the text of the spec.
  static const c10::IValue& ValueOf(const Input& input) { return input.value_; }
};

}  // namespace tsonnx::api
