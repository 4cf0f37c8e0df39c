"""A module for each spelling of a slice.

`decode(params, shape)` reads the op's fields, under the dialect's own names, into an index. A list in `params` may
hold `Runtime` values. `encode(index, shape)` gives the `Step`s that do the same in turn, or raises `Inexpressible`.
"""
