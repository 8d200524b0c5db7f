#pragma once

#include <c10/util/Exception.h>

#include <new>
#include <stdexcept>

#include "lib/lowering/context.h"
#include "lib/lowering/environment.h"

namespace tsonnx::program {

// Ends a walk at once, where a Refusal only poisons one result.
class WalkTooLong : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

// Lowers one step of a walk, and says whether that worked. An error goes to the context, blamed on `origin()`, so that
// the walk can go on and find the others. Raised passes through.
template <typename Origin, typename Body>
bool Attempt(lowering::Context& context, const Origin& origin, const Body& body) {
  const auto report = [&](ir::Diagnostic diagnostic) {
    if (!diagnostic.origin) diagnostic.origin = origin();
    context.diagnostics().errors.push_back(std::move(diagnostic));
  };
  try {
    body();
    return true;
  } catch (const lowering::Raised& raised) {
    if (raised.diagnostic().origin) throw;
    throw lowering::Raised({.reason = raised.diagnostic().reason, .origin = origin()});
  } catch (const lowering::AlreadyReported& refusal) {
    context.Report(refusal);
  } catch (const ir::Refusal& refusal) {
    report(refusal.diagnostic());
  } catch (const WalkTooLong&) {
    throw;
  } catch (const std::bad_alloc&) {
    throw;
  } catch (const c10::Error& error) {
    report({.reason = error.msg()});
  } catch (const std::exception& error) {
    report({.reason = absl::StrCat("tsonnx met a case that it does not expect (", error.what(), ")")});
  }
  return false;
}

}  // namespace tsonnx::program
