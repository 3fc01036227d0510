"""Builds an ONNX graph whose values all have the batch as their first axis."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

OPSET = 17
IR_VERSION = 8

# The name of a value, or a constant.
Operand: TypeAlias = str | ArrayLike


class Graph:
    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, dtype: DTypeLike, shape: Sequence[int]) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, _type(dtype), ["batch", *shape]))
        return name

    def output(self, name: str, value: str, dtype: DTypeLike, shape: Sequence[int]) -> None:
        shaped = self.reshape(value, *shape)
        self._nodes.append(
            helper.make_node("Cast", [shaped], [name], f"output_{name}", to=_type(dtype))
        )
        self._outputs.append(helper.make_tensor_value_info(name, _type(dtype), ["batch", *shape]))

    def __call__(self, operator: str, *operands: Operand, **attributes: Any) -> str:
        name = f"{operator}_{len(self._nodes)}"
        names = [own if isinstance(own, str) else self._constant(own) for own in operands]
        self._nodes.append(helper.make_node(operator, names, [name], name, **attributes))
        return name

    def cast(self, value: str, dtype: DTypeLike = np.float32) -> str:
        return self("Cast", value, to=_type(dtype))

    def reshape(self, value: str, *shape: int) -> str:
        return self("Reshape", value, [0, *shape])

    def columns(self, value: str, first: int, count: int) -> str:
        return self("Slice", value, [first], [first + count], [1])

    def clip(self, value: str, limit: float) -> str:
        return self("Clip", value, -limit, limit)

    def compress(self, value: str) -> str:
        """The library's `compress`: a logarithm that keeps the sign."""
        return self("Mul", self("Sign", value), self("Log", self("Add", self("Abs", value), 1.0)))

    def join(self, *values: str) -> str:
        """Side by side. "" stands for a value without columns, here and in the result."""
        present = [value for value in values if value]
        return self("Concat", *present, axis=1) if len(present) > 1 else "".join(present)

    def model(self, metadata: dict[str, str]) -> onnx.ModelProto:
        graph = helper.make_graph(self._nodes, "step", self._inputs, self._outputs, self._constants)
        model = helper.make_model(
            graph,
            opset_imports=[helper.make_opsetid("", OPSET)],
            ir_version=IR_VERSION,
            producer_name="peephole",
        )
        helper.set_model_props(model, metadata)
        return model

    def _constant(self, values: ArrayLike) -> str:
        array = np.asarray(values)
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self._constants.append(numpy_helper.from_array(array, f"constant_{len(self._constants)}"))
        return self._constants[-1].name


def _type(dtype: DTypeLike) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
