#pragma once

// Marks what the shared library exports. All else in it is hidden.
#define TSONNX_API __attribute__((visibility("default")))

namespace tsonnx::api {
struct Access;  // the library's own way into its classes
}
