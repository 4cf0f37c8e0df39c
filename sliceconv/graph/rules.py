"""A table from op names to the rules that convert them."""

from collections.abc import Callable
from typing import TypeVar

Rule = TypeVar("Rule")


class RuleTable(dict[str, Rule]):
    def rule(self, *ops: str) -> Callable[[Rule], Rule]:
        """Register the decorated function for each of `ops`."""

        def register(function: Rule) -> Rule:
            for op in ops:
                if op in self:
                    raise ValueError(f"{op} has two rules")
                self[op] = function
            return function

        return register
