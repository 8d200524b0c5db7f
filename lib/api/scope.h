#pragma once

#include <memory>

#include "absl/container/flat_hash_map.h"
#include "lib/api/access.h"
#include "lib/aten/errors.h"
#include "lib/ir/builder.h"

// What one call of a user's symbolic, pass or rewrite may use. Its values may outlive it, but then only throw.

struct [[gnu::visibility("hidden")]] tsonnx::custom::Builder::Impl : std::enable_shared_from_this<Impl> {
  ir::Builder& builder() const;
  Builder AsPublic() { return api::Access::Wrap<Builder>(shared_from_this()); }
  Value Wrap(ir::Value* value, bool type_is_a_guess = false);
  Node Wrap(const ir::Node& node);
  ir::Value* Unwrap(const Value& value) const;

  ir::Builder* while_called = nullptr;
  absl::flat_hash_map<ir::Value*, ir::Value*> replaced;
};

struct tsonnx::custom::Value::Impl {
  std::shared_ptr<const api::Access::BuilderImpl> scope;
  ir::Value* value;  // for the scope to check
  bool type_is_a_guess = false;
};

namespace tsonnx::api {

using Scope = Access::BuilderImpl;

// Calls `body` with a new scope, which ends with it.
template <typename Body>
auto WithScope(ir::Builder& builder, const Body& body) {
  const auto scope = std::make_shared<Scope>();
  scope->while_called = &builder;
  const auto end = [](Scope* ended) { ended->while_called = nullptr; };
  const std::unique_ptr<Scope, decltype(end)> ends(scope.get(), end);
  return body(*scope);
}

// Whatever the user's code throws is a refusal of what it was called for.
template <typename Call>
auto AsRefusal(const Call& call) {
  try {
    return call();
  } catch (const ir::Refusal&) {
    throw;
  } catch (const std::exception& exception) {
    ir::Refuse(aten::Summarize(exception));
  }
}

}  // namespace tsonnx::api
