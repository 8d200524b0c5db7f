#pragma once

#include <pybind11/pybind11.h>

// functools.lru_cache hashes its arguments in C, with no frame of its own, so Python cannot tell it from set() or
// dict.get(). All of these need the GIL.

namespace tsonnx {

// While on, calls of such functions are noted, in the whole process. They behave as before.
void WatchFunctionCaches(bool on);

// Whether this frame of the calling thread is in a call of such a function.
bool CallsFunctionCache(pybind11::handle frame);

}  // namespace tsonnx
