#pragma once

#include <c10/core/DispatchKeySet.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

namespace tsonnx::aten {

// While this lives, ATen computes and nothing else: the caller's autograd, autocast, tracer and dispatch modes see none
// of it. Kernels for sparse tensors go wrong if the tracking of views stays on without autograd.
class QuietAten {
 private:
  c10::impl::ExcludeDispatchKeyGuard guard_{
      c10::autograd_dispatch_keyset | c10::autocast_dispatch_keyset |
      c10::DispatchKeySet({c10::DispatchKey::ADInplaceOrView, c10::DispatchKey::Tracer, c10::DispatchKey::Python,
                           c10::DispatchKey::PythonTLSSnapshot})};
};

}  // namespace tsonnx::aten
