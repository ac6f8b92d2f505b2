"""Dropping what a rewrite has left unused."""

from collections.abc import Iterable, Sequence

from onnx import NodeProto


def prune(nodes: Sequence[NodeProto], outputs: Iterable[str]) -> tuple[list[NodeProto], set[str]]:
    """The nodes that the outputs depend on, in order, and the names of all the values they use."""
    kept, needed = [], set(outputs)
    for node in reversed(nodes):
        if not needed.isdisjoint(node.output):
            needed.update(node.input)
            kept.append(node)
    return kept[::-1], needed
