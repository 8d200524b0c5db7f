"""On PYTHONPATH, this puts back the functions of torch.jit that torch 2.16 made private, which most tests use."""

import importlib.machinery
import sys

HOMES = {
    "_script": ["script", "script_method", "interface"],
    "_trace": ["trace", "trace_module"],
    "_serialization": ["load", "save"],
    "_freeze": ["freeze", "optimize_for_inference"],
    "_async": ["fork", "wait"],
}


class Loader(importlib.machinery.SourceFileLoader):
    def exec_module(self, jit):
        super().exec_module(jit)
        for home, names in HOMES.items():
            found = vars(importlib.import_module(f"torch.jit.{home}"))
            vars(jit).update({name: found[name] for name in names if name in found and name not in vars(jit)})


class Finder:
    @staticmethod
    def find_spec(name, path, target=None):
        if name != "torch.jit":
            return None
        spec = importlib.machinery.PathFinder.find_spec(name, path)
        spec.loader = Loader(name, spec.origin)
        return spec


sys.meta_path.insert(0, Finder)
