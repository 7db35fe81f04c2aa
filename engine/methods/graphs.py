"""Build ONNX graphs from the standard operators, and run them.

onnx and onnxruntime are imported where they are used: each is slow to load, and most models need neither.
"""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from engine.core.columns import Array
from engine.core.errors import RefusalError

# onnxruntime reports its use over the network unless this is set before it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

OPSETS = {"": 17, "ai.onnx.ml": 3}
IR_VERSION = 8
FLOAT, DOUBLE = 1, 11  # as ONNX numbers its types
INPUT, OUTPUT = "input", "output"


class GraphBuilder:
    """`graph.add("MatMul", INPUT, weights)` adds a node and names its result. An array becomes a constant."""

    def __init__(self) -> None:
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def add(self, operator: str, *inputs: str | Array, result: int = 0, **attributes: Any) -> str:
        from onnx import helper, numpy_helper

        names = []
        for each in inputs:
            if not isinstance(each, str):
                self._constants.append(numpy_helper.from_array(np.asarray(each), f"constant{len(self._constants)}"))
            names.append(each if isinstance(each, str) else self._constants[-1].name)
        name = f"{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [*[""] * result, name], **attributes))
        return name

    def finish(self, result: str, shape: Sequence[int | str], dtype: type) -> bytes:
        """A graph from an input of that shape to one double-precision number for each example."""
        from onnx import helper

        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        flat = self.add("Reshape", result, np.array([-1]))
        graph = helper.make_graph(
            [*self._nodes, helper.make_node("Identity", [flat], [OUTPUT])],
            "ovscreen",
            [helper.make_tensor_value_info(INPUT, kind, shape)],
            [helper.make_tensor_value_info(OUTPUT, helper.np_dtype_to_tensor_dtype(np.dtype(float)), ["examples"])],
            self._constants,
        )
        opsets = [helper.make_opsetid(domain, version) for domain, version in OPSETS.items()]
        return bytes(helper.make_model(graph, ir_version=IR_VERSION, opset_imports=opsets).SerializeToString())


class Graph:
    """It may be run from several threads at once."""

    def __init__(self, content: bytes | None, source: str, operators: set[str], trial: Array) -> None:
        """A graph is refused if it has any other operator, reads a file, or cannot score the one example in `trial`."""
        import onnx
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 4  # the work is already split among threads
        options.enable_cpu_mem_arena = False  # it would keep the largest batch's memory for good
        try:
            model = onnx.load_model_from_string(content or b"")
            is_plain = {node.op_type for node in model.graph.node} <= {*operators, "Reshape", "Identity"}
            is_plain &= not model.functions and not model.graph.sparse_initializer
            is_plain &= not any(constant.external_data for constant in model.graph.initializer)
            if is_plain:
                self._session = onnxruntime.InferenceSession(content, options, ["CPUExecutionProvider"])
            works = is_plain and np.isfinite(self(trial)).tolist() == [True]
        except Exception:  # neither library has a base class for its errors
            works = False
        if not works:
            raise RefusalError(f"{source} has a graph that is missing, damaged or not OvScreen's.", "Export it again.")

    def __call__(self, inputs: Array) -> Array:
        return np.asarray(self._session.run([OUTPUT], {INPUT: inputs})[0], dtype=float)
