#pragma once

#include <ATen/record_function.h>

#include <exception>
#include <functional>
#include <optional>
#include <vector>

#include "lib/aten/undo_writes.h"
#include "lib/capture/eager_code.h"
#include "lib/torchscript/script.h"
#include "lib/torchscript/script_program.h"
#include "lib/trace/transcript.h"

namespace tsonnx::trace {

using Callable = std::function<std::vector<at::Tensor>(const std::vector<at::Tensor>&)>;

// Records the operators that C++ code calls on this thread, but not those that they call in turn. When it ends, it
// undoes the writes to every tensor that the code had from elsewhere.
class Recorder {
 public:
  Recorder();
  ~Recorder();
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;

  // The one whose code is running on this thread, outside any operator.
  static Recorder* Listening();

  capture::Recording Record(const Callable& callable, const capture::Arguments& arguments);

  bool has_written_outside() const { return undo_.has_any(); }

  // As one step, which keeps its control flow.
  c10::IValue CallScript(const torchscript::Script& script, std::vector<c10::IValue> arguments);

 private:
  struct OutermostCall;

  static std::unique_ptr<at::ObserverContext> BeforeOperator(const at::RecordFunction& call);
  static void AfterOperator(const at::RecordFunction& call, at::ObserverContext* context);

  void NoteUseOfContents(const c10::OperatorName& name);

  // libtorch would swallow what a callback throws.
  void Guarded(const std::function<void()>& work);

  at::CallbackHandle callback_;  // before that of undo_, which must know a tensor by the time that it is written to
  aten::UndoWrites undo_;
  torchscript::WorkingCopies modules_;
  std::optional<Transcript> transcript_;
  bool is_inside_operator_ = false;
  std::optional<tape::Read::Form> size_pin_form_;  // for the outermost operator
  std::vector<size_t> generator_states_;
  std::optional<Transcript::Begun> failed_;  // the last operator, if it threw, or the script that is running
  std::exception_ptr own_error_;
};

}  // namespace tsonnx::trace
