#pragma once

#include <filesystem>

#include "lib/program/program.h"
#include "lib/program/samples.h"
#include "lib/verify/session.h"

namespace tsonnx::verify {

// A file's state, and how to feed it back.
class Streaming {
 public:
  Streaming(const program::Program& program, const program::Inputs& inputs, const Session& session,
            program::Feeds first_state)
      : program_(program), inputs_(inputs), session_(session), first_state_(std::move(first_state)) {}

  // The sizes of the earlier calls to try a sample after, the most telling first: those of the sample before it, so
  // that the batch may change, and else its own.
  std::vector<std::vector<program::Sizes>> Histories(const program::Sizes& sizes);

  // PyTorch's answer to the sample after such calls. Throws if it rejects any. Gives the sample the state that the file
  // has after them, unless the file fails on them; then the sample is the call that it fails on.
  c10::IValue Expect(const std::vector<program::Sizes>& earlier, program::Sample& sample) const;

 private:
  void Feed(const program::Feeds& state, program::Sample& sample) const;

  const program::Program& program_;
  const program::Inputs& inputs_;
  const Session& session_;
  program::Feeds first_state_;
  std::optional<program::Sizes> last_sizes_;
};

// What "FILE.state.safetensors" holds for this model.
program::Feeds ReadStateFile(const std::filesystem::path& model);

}  // namespace tsonnx::verify
