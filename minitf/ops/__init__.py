"""The ops, one file for each family. Each primitive stands beside its derivative.

A module's `__all__` lists its public names. Several of those, such as `sum` and `range`, hide a
Python builtin in the module that defines them, which then writes `builtins.sum`.
"""
