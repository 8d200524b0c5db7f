"""Random programs of views, in-place writes, mixed dtypes, branches and loops must be right or refused.

Odd seeds are eager modules, which also read sizes and contents, and have hooks, nested state and argument objects.

For a longer hunt: ./dev run python tests/python/test_random_programs.py FIRST_SEED COUNT [STEP]
"""

import collections
import random
import sys
import textwrap
import types
import warnings

import pytest
import torch

import tsonnx
from support import exported, module, run

SIZES = [(3, 4), (1, 2), (5, 1), (2, 2)]
AXES = {"x": {0: "n", 1: "m"}, "y": {0: "m"}}

# {a} and {b} are variables, {d} is an axis and {k} a small int. Values stay whole, so results must be exact.
VIEWS = [
    "{a}.transpose(0, -1)", "{a}.unsqueeze({d})", "{a}.squeeze({d})", "{a}.select({d}, 0)", "{a}[-1]", "{a}[1:]",
    "{a}[..., ::2]", "{a}[..., :-1]", "{a}[: x.size(1)]", "{a}.narrow({d}, 0, 1)", "{a}.view(-1)",
    "{a}.reshape(-1)", "{a}.flatten()", "{a}.contiguous()", "{a}.diagonal()", "{a}.chunk(2, {d})[0]",
    "{a}.split(1, {d})[-1]", "{a}.unfold({d}, 1, 2)", "{a}.expand_as({b})", "{a}.detach()", "{a}.float()",
    "{a}.long()", "{a}.type_as({b})", "{a}",
]  # fmt: skip
VALUES = [
    "{a} + {b}", "{a} - {b}", "{a} * {k}", "{a} * 0.5", "-{a}", "{a}.abs()", "{a} > {b}", "{a} + {b}.size({d})",
    "torch.maximum({a}, {b})", "torch.where({a} > {k}, {a}, {b})", "{a}.sum({d})", "{a}.sum({d}, keepdim=True)",
    "{a}.cumsum({d})", "{a}.flip({d})", "{a}.clone()", "{a}.double()", "{a}.int()", "{a} // 2", "{a} % 3",
    "torch.cat([{a}, {b}], {d})", "torch.stack([{a}, {b}], {d})", "torch.zeros_like({a})", "{a}[{a} > {k}]",
    "{a}.repeat(2, 1, 1)", "{a}.roll({k}, {d})",
]  # fmt: skip
# The clones keep a source from overlapping its target, where PyTorch's own result is undefined.
WRITES = [
    "{a}.add_({k})", "{a}.mul_(2)", "{a}.neg_()", "{a}.zero_()", "{a}.fill_({k})", "{a}.clamp_(-2, 2)",
    "{a}.add_({b}.clone())", "{a}.copy_({b}.clone())", "{a}[0] = {k}", "{a}[..., 1:] = {k}",
    "{a}[-1] = {b}.clone()", "{a}[{a} > {k}] = 0", "{a}.masked_fill_({b} > 0, {k})",
]  # fmt: skip
HEADERS = [
    "if bool({a}.sum() > {k}):", "if {a}.size({d}) > 1:", "if x.size(0) == x.size(1):", "for _ in range(2):",
    "for _ in range(x.size({d}) - 1):",
]  # fmt: skip

# For eager code alone. `self.memory` is nested state, and `box` an argument object that holds y.
EAGER_VALUES = [
    "{a} * {b}.sum().item()", "{a} + len({b})", "{a} + int({b}.size({d}))", "{a} * min({k}, {b}.size({d}))",
    "{a} + max({b}.shape, default=0)", "{a} + {b}.dim()", "{a} + {b}.numel() // 2", "{a} + float({b}.max())",
    "{a} + len(str({b}.size({d})))", "{a} * ({b}.size({d}) > {k})", "{a}[: int({b}.abs().max())]",
    "{a} + torch.tensor([{b}.size({d})])", "{a} + box.rows[0].sum()", "{a} + self.memory.table['level']",
    "{a} * self.memory.calls", "self.inner({a})", "sum({a}.unbind({d}), {a}.new_zeros(()))", "{a}.squeeze()",
    "{a} + {{1: 5, 7: 6}}.get({b}.size({d}), 0)",
]  # fmt: skip
EAGER_WRITES = ["self.memory.calls += 1", "self.memory.table['level'] = {a}.sum()", "self.memory.log.append({a})"]
EAGER_HEADERS = [
    "if {a}.size({d}) % 2:", "if {a}.numel() > 3 * {k}:", "if {a}.max().item() > {k}:", "if ({a} > {k}).any():",
    "if {a}.shape != {b}.shape:", "if len({a}) <= {k}:", "if not {a}.is_contiguous():", "if x.size(0) > 6:",
    "for _ in range(min(2, {a}.size({d}))):", "if int({a}.size({d})) > 2 * {k}:",
]  # fmt: skip
HOOKS = [
    lambda model: None,
    lambda model: model.register_forward_hook(lambda _, args, result: (result[0] + args[0].size(0), *result[1:])),
    lambda model: model.register_forward_pre_hook(
        lambda _, args: (args[0] * 2 if args[0].size(1) > 2 else args[0], args[1])
    ),
    lambda model: model.inner.register_forward_hook(lambda _, args, result: result - args[0].numel()),
]
UNSEEN_SIZES = [(7, 3), (1, 1), (4, 7), (9, 9)]  # an eager program is also judged at those of these that it takes


def inputs_of(size):
    generator = torch.Generator().manual_seed(size[0])
    return torch.randint(-4, 5, size, generator=generator).float(), torch.randint(-4, 5, size[1:], generator=generator)


def source_of(statements, variables, eager):
    start = ["y = box.rows[0]"] * eager + ["u, v = x.clone(), y.clone()"]
    body = "\n".join([*start, *statements, f"return {', '.join(variables)}"])
    return f"def program({'self, x, box' if eager else 'x, y'}):\n{textwrap.indent(body, '    ')}\n"


def function_of(source):
    scope = {"torch": torch}
    exec(source, scope)
    return scope["program"]


def module_of(source, hook=HOOKS[0]):
    memory = types.SimpleNamespace(calls=1, table={"level": torch.tensor(0.0)}, log=[])
    model = module(function_of(source), memory=memory, inner=torch.nn.Identity())
    hook(model)
    return model


def boxed(x, y):
    return x, types.SimpleNamespace(rows=[y])


def draw_statement(rng, variables, target, eager):
    def fill(templates, for_eager=()):
        a, b = rng.choice(variables), rng.choice(variables)
        template = rng.choice(for_eager if eager and for_eager and rng.random() < 0.4 else templates)
        return template.format(a=a, b=b, d=rng.choice([0, 0, 1, -1]), k=rng.randint(0, 3))

    kind = rng.choices(["view", "value", "write", "block"], [4, 3, 4, 2])[0]
    if kind == "block":
        body = [draw_statement(rng, variables, rng.choice(variables), eager) for _ in range(rng.randint(1, 2))]
        return "\n".join([fill(HEADERS, EAGER_HEADERS), *(textwrap.indent(statement, "    ") for statement in body)])
    if kind == "write":
        return fill(WRITES, EAGER_WRITES + WRITES[:6])
    return f"{target} = {fill(VIEWS) if kind == 'view' else fill(VALUES, EAGER_VALUES)}"


def draw_program(seed, eager):
    """Keeps the statements that PyTorch accepts at every size, and the blocks that keep every dtype and rank."""
    rng, statements, variables = random.Random(seed), [], ["u", "v"]
    kinds = [(torch.float32, 2), (torch.int64, 1)]
    for attempt in range(rng.randint(4, 14)):
        statement = draw_statement(rng, variables, f"t{attempt}", eager)
        defined = variables + [f"t{attempt}"] * statement.startswith(f"t{attempt} =")
        source = source_of([*statements, statement], defined, eager)
        try:
            results = [
                module_of(source)(*boxed(*inputs_of(size))) if eager else function_of(source)(*inputs_of(size))
                for size in SIZES
            ]
        except (RuntimeError, IndexError, TypeError):
            continue
        found = [[(t.dtype, t.dim()) for t in result] for result in results]
        if all(row[: len(kinds)] == kinds for row in found):
            statements, variables, kinds = [*statements, statement], defined, found[0]
    return source_of(statements, variables, eager)


def judge(seed):
    """Says whether the program was exported, and fails if it was exported wrongly."""
    eager = seed % 2 == 1
    source = draw_program(seed, eager)
    model = module_of(source, HOOKS[seed // 2 % len(HOOKS)]) if eager else torch.jit.CompilationUnit(source).program
    arguments = boxed if eager else lambda x, y: (x, y)
    for optimize in True, False:
        options = {"input_names": ["x", "y"], "dynamic_axes": AXES, "optimize": optimize}
        try:
            with warnings.catch_warnings(action="error", category=tsonnx.ExportWarning):
                proto = exported(model, arguments(*inputs_of(SIZES[0])), **options)
        except (tsonnx.ExportError, tsonnx.ExportWarning):
            return False
        for size in SIZES + UNSEEN_SIZES * eager:  # one model takes them in turn, so that any state shows
            x, y = inputs_of(size)
            try:
                with torch.jit.optimized_execution(False):
                    expected = list(model(*arguments(x, y)))
            except (RuntimeError, IndexError, TypeError):  # TorchScript is stricter about assigning to a slice
                continue
            try:
                torch.testing.assert_close(run(proto, x=x, y=y), expected, rtol=0, atol=0)
            except Exception as error:
                raise AssertionError(f"seed {seed}, size {size}, optimize={optimize}:\n{source}{error}") from error
    return True


@pytest.mark.parametrize("first", range(0, 300, 100))
def test_programs_are_right_and_most_are_exported(first):
    assert sum(map(judge, range(first, first + 100))) >= 60


@pytest.mark.parametrize("seed", [7877, 8485, 10843, 16393, 22013, 22043, 25855, 27577, 33107])
def test_programs_with_rare_combinations_are_right_or_refused(seed):
    assert judge(seed) == (seed in (10843, 27577))  # the others keep state


if __name__ == "__main__":
    counts = collections.Counter()
    first, count, step, *_ = *map(int, sys.argv[1:]), 1
    for seed in range(first, first + count * step, step):
        try:
            counts["right" if judge(seed) else "refused"] += 1
        except AssertionError as fault:
            counts["wrong"] += 1
            print(fault, end="\n\n")
    print(dict(counts))
    sys.exit(counts["wrong"] > 0)
