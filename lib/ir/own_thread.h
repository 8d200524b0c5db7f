#pragma once

#include <functional>

namespace tsonnx::ir {

// Runs `work` on a new thread, waits for it, and passes on what it throws. malloc gives that thread a heap of its own.
// The caller's is full of cold holes after loading a large program, and would hand them out one cache miss at a time.
void RunOnOwnThread(std::function<void()> work);

}  // namespace tsonnx::ir
