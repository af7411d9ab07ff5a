"""CUDA graphs' rules on the CPU: a capture runs nothing, and a replay runs no Python.

A replay repeats the recorded operations on the recorded tensors. So, as on a GPU, it is wrong if
the function baked in a number that later changes, or if a tensor was replaced since.
"""

import contextlib
import gc
from types import SimpleNamespace

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

READS_BACK = {"_local_scalar_dense", "nonzero", "masked_select", "equal"}
#: Torch compiles their CUDA kernels at first use: the first for any type, the rest for complex.
COMPILED = {"exp2", "prod", "sinc", "erfc", "erfinv", "lgamma", "digamma", "i0", "gcd", "lcm"}
COMPILED_IF_COMPLEX = {"abs", "neg", "reciprocal", "exp", "log", "sqrt", "pow", "sgn", "angle"}


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.operations, self.overwritten = [], []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        name, kwargs = operation.overloadpacket.__name__.removesuffix("_"), kwargs or {}
        tensors = [leaf for leaf in tree_leaves(args) if isinstance(leaf, torch.Tensor)]
        is_complex = any(tensor.is_complex() for tensor in tensors)
        by_mask = name in ("index", "index_put") and tensors[1].dtype == torch.bool
        # A lone number becomes a kernel's argument, except where it is stored through an index.
        uploads = name == "lift_fresh" and tensors[0].ndim > 0
        uploads |= name == "index_put" and tensors[-1].ndim == 0
        assert not (name in READS_BACK or by_mask or uploads), f"{name} cannot be recorded"
        assert name not in COMPILED, f"{name} is compiled at its first use"
        assert not (is_complex and name in COMPILED_IF_COMPLEX), f"complex {name} is compiled"
        if operation.is_view or torch.Tag.inplace_view in operation.tags:
            return operation(*args, **kwargs)
        if operation._schema.is_mutable:
            self.overwritten.append((tensors[0].detach(), tensors[0].clone()))
        result = operation(*args, **kwargs)
        # As they lie in memory now: a later operation may transpose one in place.
        places = tree_map_only(torch.Tensor, torch.Tensor.detach, (args, kwargs, result))
        self.operations.append((operation, *places))
        return result


class Stream:
    def synchronize(self):
        pass

    def wait_stream(self, other):
        pass


def install(patch):
    """Put these in place of `torch.cuda`'s, with `patch` as `setattr`. Returns what they note."""
    default = Stream()
    cuda = SimpleNamespace(captures=0, capturing=False, stream=default)

    class Graph:
        def capture_begin(self, pool=None, capture_error_mode="global"):
            assert cuda.stream is not default, "CUDA cannot record its default stream"
            assert not gc.isenabled(), "a collection could destroy another graph"
            assert not cuda.capturing
            cuda.captures, cuda.capturing = cuda.captures + 1, True
            self._recorder = Recorder().__enter__()

        def capture_end(self):
            if not cuda.capturing:
                raise RuntimeError("CUDA error: no stream is capturing")
            cuda.capturing = False
            self._recorder.__exit__(None, None, None)
            for tensor, before in reversed(self._recorder.overwritten):
                tensor.data.copy_(before)
            self._recorder.overwritten.clear()

        @torch.no_grad()
        def replay(self):
            for operation, args, kwargs, result in self._recorder.operations:
                outputs = operation(*args, **kwargs)
                for place, output in zip(tree_leaves(result), tree_leaves(outputs), strict=True):
                    if place is not output and place is not None:
                        place.data.copy_(output)

    @contextlib.contextmanager
    def on_stream(stream):
        before, cuda.stream = cuda.stream, stream
        try:
            yield
        finally:
            cuda.stream = before

    def event(blocking):
        return SimpleNamespace(record=lambda: None, synchronize=lambda: None)

    for name, value in {
        "CUDAGraph": Graph,
        "Event": event,
        "Stream": Stream,
        "stream": on_stream,
        "current_stream": lambda: cuda.stream,
        "graph_pool_handle": object,
    }.items():
        patch(torch.cuda, name, value)
    return cuda
