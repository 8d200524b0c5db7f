#pragma once

#include <unistd.h>

#include <chrono>
#include <iostream>
#include <string>
#include <utility>

namespace tsonnx::cli {

// One line on a terminal, once the work has taken a while.
class ProgressLine {
 public:
  ProgressLine() = default;
  ~ProgressLine() {
    if (is_shown_) std::cerr << "\r\x1b[K";
  }
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;

  void Show(const std::string& text, bool will_be_long = false) {
    const bool is_long = will_be_long || std::chrono::steady_clock::now() - start_ > std::chrono::seconds(1);
    static const bool kIsTerminal = isatty(STDERR_FILENO) != 0;
    is_shown_ = is_long && kIsTerminal;
    if (is_shown_ && text != std::exchange(text_, text)) std::cerr << '\r' << text << "\x1b[K";
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::string text_;
  bool is_shown_ = false;
};

}  // namespace tsonnx::cli
