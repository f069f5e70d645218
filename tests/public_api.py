"""The public names, signatures and command options, as lines of text.

Run `python -m tests.public_api` to add new ones to public_api.txt. It never removes a line, since
programs that were written against a release must keep working.
"""

import ast
import enum
import functools
import inspect
import re
import sys
from pathlib import Path

import minitf as tf
from minitf import cli
from minitf.layers.settings.configs import Configurable, setting_names

PINNED = Path(__file__).with_suffix(".txt")
POSITIONAL = inspect.Parameter.POSITIONAL_OR_KEYWORD
PLUMBING = re.compile(r"__(init|new|repr|hash|reduce|dir|\w+attr|\w+state)__")


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("minitf")


def default_of(parameter):
    value = parameter.default
    if value is parameter.empty or " at 0x" not in repr(value):
        return parameter
    return parameter.replace(default=getattr(value, "__name__", type(value).__name__))


def calls(name, f):
    """Its signature, after each stricter one whose calls it takes too."""
    parameters = [
        default_of(p).replace(annotation=p.empty)
        for p in inspect.signature(f).parameters.values()
        if p.name != "self"
    ]
    needed = [
        i + 1
        for i, p in enumerate(parameters)
        if p.default is p.empty and p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]
    counts = range(max(needed, default=0), len(parameters) + 1)
    shorter = [parameters[:count] for count in counts]
    if parameters and parameters[-1].kind is inspect.Parameter.VAR_KEYWORD:  # it stays last
        shorter = [*shorter[:-1], *[[*each, parameters[-1]] for each in shorter[:-1]]]
    if (first := counts[0]) < len(parameters) and parameters[
        first
    ].kind is POSITIONAL:  # it may have been required once
        once = parameters[first].replace(default=inspect.Parameter.empty)
        shorter = [[once if p.name == once.name else p for p in each] for each in shorter] + shorter
    return [f"{name}{inspect.Signature(each)}" for each in shorter]


@functools.cache
def own_names(cls):
    """What the class defines or declares, and what its methods set on `self`."""
    if not is_ours(cls):
        return set(vars(cls))
    assigned = {
        node.attr
        for node in ast.walk(ast.parse(inspect.getsource(cls)))
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if ast.unparse(node.value) == "self"
    }
    return {*vars(cls), *inspect.get_annotations(cls), *assigned}


def members(cls):
    owners = {name: base for base in reversed(cls.__mro__) for name in own_names(base)}
    for name, owner in owners.items():
        if type(vars(owner).get(name)).__name__ == "_Alias":  # a JavaScript spelling
            continue
        value = getattr(cls, name, None)
        if owner.__module__.startswith("minitf.program."):  # the insides of what `trace` returns
            continue
        is_operator = name.endswith("__") and inspect.isfunction(value) and is_ours(value)
        if is_ours(owner) and (name[0] != "_" or (is_operator and not PLUMBING.fullmatch(name))):
            yield name, value, owner


def describe_class(name, cls, known):
    if issubclass(cls, enum.Enum):
        yield from ([f"{name}.{each.name} = {each.value}"] for each in cls)
        return
    if hasattr(cls, "_fields"):
        yield [f"{name} unpacks as {', '.join(cls._fields)}"]
    yield from ([f"{name} is a {known[base]}"] for base in cls.__mro__[1:] if base in known)
    if issubclass(cls, Configurable):
        yield from passed_on(name, cls)
    for member, value, owner in members(cls):
        lines = [f"{name}.{member}"]
        if inspect.isroutine(value) and is_ours(value) and member[0] != "_":
            lines = calls(f"{name}.{member}", value)
        # What a public base provides is pinned there, but is honoured here too.
        is_inherited = any(base in known and issubclass(base, owner) for base in cls.__mro__[1:])
        yield [*lines, None] if is_inherited else lines


def passed_on(name, cls):
    """The keywords, with their defaults, that reach other classes through `**common`."""
    own = inspect.signature(cls).parameters
    if all(p.kind != p.VAR_KEYWORD for p in own.values()):
        return
    cells = getattr(getattr(cls, "_cell_class", None), "__mro__", ())
    for keyword in set(setting_names(cls)) - set(own):
        for taker in (*cls.__mro__[1:], *cells):
            taken = inspect.signature(taker.__init__).parameters
            if "__init__" in vars(taker) and (p := taken.get(keyword)):
                if taker is not tf.layers.Layer:  # whose own signature is pinned
                    yield [f"{name} takes {default_of(p).replace(annotation=p.empty)}"]
                break


def named_things(namespace=tf, prefix="tf"):
    for name in dir(namespace):
        if name[0] != "_":
            thing = getattr(namespace, name)
            yield f"{prefix}.{name}", thing
            if inspect.ismodule(thing) and thing.__name__.startswith("minitf"):
                yield from named_things(thing, f"{prefix}.{name}")


def result_classes(things):
    """Classes that have no public name, but that public functions return."""
    step = tf.explain(lambda x: tf.moments(x), [1.0, 2.0]).steps[0]
    yield from map(type, (step, step.output, step.source, step.groups[0]))
    yield type(tf.profile(lambda: tf.sin(1.0)).kernels[0])
    for f in filter(inspect.isfunction, things):
        scope = vars(sys.modules[f.__module__])
        found = [
            scope.get(word) for word in re.findall(r"\w+", str(f.__annotations__.get("return")))
        ]
        yield from (each for each in found if inspect.isclass(each) and is_ours(each))


def entries():
    """For each public thing, the lines that it honours. The last, unless None, is to be pinned."""
    things = dict(named_things())
    known = {}
    for name, thing in things.items():
        if inspect.isclass(thing) and (thing not in known or name.endswith(f".{thing.__name__}")):
            known[thing] = name
    for name, thing in things.items():
        if inspect.isclass(thing) and known[thing] != name:
            yield [f"{name} is {known[thing]}"]
        elif callable(thing) and thing not in (tf.Reduction, tf.SymbolicTensor, tf.Tensor):
            yield calls(name, thing)
        else:
            yield [name]
    known = {cls: f"<{cls.__name__}>" for cls in result_classes(things.values())} | known
    for cls, name in known.items():
        yield from describe_class(name, cls, known)

    (commands,) = cli._parser()._subparsers._group_actions
    for command, parser in commands.choices.items():
        for action in parser._actions:
            for option in action.option_strings or [action.metavar]:
                yield [f"minitf {command} {option}"]
                yield from ([f"minitf {command} {option} {each}"] for each in action.choices or ())


def pinned():
    return set(PINNED.read_text(encoding="utf-8").splitlines())


def unpinned():
    return {lines[-1] for lines in entries() if lines[-1]} - pinned()


def broken():
    return pinned() - {line for lines in entries() for line in lines}


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in sorted(pinned() | unpinned())), "utf-8")
