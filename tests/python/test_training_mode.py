"""TorchScript gives the eval model or the training one, and never a third."""

import copy

import onnx
import pytest
import torch
import torch.nn.functional as F
from torch import nn
from torch.onnx import TrainingMode

import tsonnx
from support import exported, module, rewrite, run

X = torch.linspace(-4, 9, 96).view(8, 3, 4).sin() * 3 + 2


def recurrent():
    return module(lambda self, x: self.lstm(x)[0], lstm=nn.LSTM(4, 4, num_layers=2, dropout=0.5))


def attending():
    def forward(self, x):
        return F.scaled_dot_product_attention(x, x, x, dropout_p=0.5 if self.training else 0.0)

    return module(forward)


NORMS = [lambda: nn.BatchNorm1d(3), lambda: nn.InstanceNorm1d(3, track_running_stats=True)]
DROPOUTS = [nn.Dropout, nn.Dropout1d, nn.AlphaDropout, lambda: nn.Dropout(inplace=True), recurrent, attending]


def traced(*layers):
    model = nn.Sequential(nn.Linear(4, 4), *layers)
    return model, torch.jit.trace(model, X, check_trace=False)


def result_of(model, **options):
    return run(exported(model, X, input_names=["x"], verify=True, **options), x=X)[0]


@pytest.mark.parametrize("layer", [*NORMS, *DROPOUTS, nn.RReLU])
def test_a_trace_in_training_mode_is_refused_or_made_the_eval_model(layer):
    model, trace = traced(layer())
    for form in trace, copy.deepcopy(trace).eval(), nn.Sequential(trace):
        with pytest.raises(tsonnx.ExportError, match="traced in training mode"):
            exported(form, X)
    torch.testing.assert_close(result_of(trace, training=TrainingMode.EVAL), model.eval()(X))


@pytest.mark.parametrize("layer", NORMS)
@pytest.mark.parametrize("scripted", [False, True])
def test_norms_use_the_batch_in_training_mode(layer, scripted):
    model, trace = traced(layer())
    form = torch.jit.script(model) if scripted else trace
    before = copy.deepcopy(model.state_dict())
    result = result_of(form, training=TrainingMode.TRAINING)
    torch.testing.assert_close(model.state_dict(), before)
    torch.testing.assert_close(result, model(X))


@pytest.mark.parametrize("layer", DROPOUTS)
def test_dropout_has_pytorchs_distribution_in_training_mode(layer):
    model, trace = traced(layer())
    proto = exported(trace, X, input_names=["x"], dynamic_axes={"x": [0]}, training=TrainingMode.TRAINING, verify=True)
    many = X.repeat(200, 1, 1)
    ours, theirs = (y - model.eval()(many) for y in (run(proto, x=many)[0], model(many)))
    assert ours.std().item() == pytest.approx(theirs.std().item(), rel=0.15)


def test_a_script_follows_the_choice():
    model = nn.Sequential(nn.BatchNorm1d(3), nn.Tanh(), nn.BatchNorm1d(3), nn.Dropout())
    model[2:].eval()
    script, as_saved = torch.jit.script(model), copy.deepcopy(model)
    torch.testing.assert_close(result_of(script, training=TrainingMode.PRESERVE), as_saved(X))
    assert (result_of(script, training=TrainingMode.TRAINING) == 0).any()
    torch.testing.assert_close(result_of(script), model.eval()(X))


def test_a_trace_that_is_the_same_in_both_modes_needs_no_choice():
    lstm = module(lambda self, x: self.lstm(x)[0], lstm=nn.LSTM(4, 4, num_layers=2))
    model, trace = traced(nn.Dropout(0), nn.BatchNorm1d(3, track_running_stats=False), lstm)
    torch.testing.assert_close(result_of(trace), model.eval()(X))


def test_what_a_trace_cannot_give_is_refused():
    _, noisy = traced(module(lambda self, x: x + torch.randn_like(x) if self.training else x))
    model = nn.BatchNorm1d(3).eval()
    for form, training, reason in [
        (noisy, None, "traced in training mode"),
        (noisy, TrainingMode.EVAL, "random numbers"),
        (torch.jit.trace(model, X), TrainingMode.TRAINING, "traced in eval mode"),
        (torch.jit.freeze(torch.jit.script(model)), TrainingMode.TRAINING, "frozen"),
    ]:
        with pytest.raises(tsonnx.ExportError, match=reason):
            exported(form, X, training=training)


@pytest.mark.parametrize("stripped", [False, True])
def test_the_command_line_asks_for_a_mode(cli, stripped):
    model, trace = traced(nn.BatchNorm1d(3), nn.Dropout())
    trace.save("model.pt")
    if stripped:
        rewrite("model.pt", lambda name, contents: None if name.endswith(".debug_pkl") else contents)
    refused = cli("export", "model.pt")
    assert refused.returncode == 1 and "--mode eval" in refused.stderr
    assert "it is refused" in cli("inspect", "model.pt", "--target", "onnxruntime").stdout
    assert "it exports" in cli("inspect", "model.pt", "--target", "onnxruntime", "--mode", "eval").stdout
    assert "without it" in cli("export", "model.pt", "--mode", "training", "--verify").stdout
    assert cli("export", "model.pt", "--mode", "eval", "--verify").returncode == 0
    assert cli("verify", "model.pt", "model.onnx", "--mode", "eval").returncode == 0
    torch.testing.assert_close(run(onnx.load("model.onnx"), input=X)[0], model.eval()(X))
