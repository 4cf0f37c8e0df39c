"""Check a SavedModel's weights without using them, so that a damaged model is not copied as if it were sound."""

from contextlib import suppress
from pathlib import Path

from sliceconv.errors import Unsupported
from sliceconv.formats.tensorflow.checkpoint import Checkpoint
from sliceconv.formats.tensorflow.file import TensorFlowFile


def check_variables(file: TensorFlowFile, folder: Path) -> None:
    if any(node.op in ("VarHandleOp", "Variable", "VariableV2") for graph in file.graphs() for node in graph.node):
        with suppress(Unsupported):  # a kind of checkpoint that only TensorFlow reads
            _WholeCheckpoint(folder / "variables" / "variables").check()


class _WholeCheckpoint(Checkpoint):
    def check(self) -> None:
        # The header has no key, and the key of a part of a partitioned variable starts with a zero.
        for key in (key for key in self._entries if key[:1] not in (b"", b"\0")):
            with suppress(Unsupported):
                self.read(key)
