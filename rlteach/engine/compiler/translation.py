"""Rewrites a student's function so that, compiled, it does what Python would or raises an error.

Left alone, Numba freezes globals, reads unbound variables as zero, wraps large integers, makes
3 ** -1 zero, draws from its own random generator and cannot be interrupted.
"""

import ast
import copy
import inspect
import math
import operator
import pickle
import textwrap
from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np
from numba.extending import register_jitable

from rlteach.engine import sources
from rlteach.engine.compiler import guards, structs
from rlteach.engine.compiler.students import CompileError

OPERATIONS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Pow: "pow", ast.LShift: "lshift"}
UNCHECKED_ATTRIBUTES = {"flat", "ctypes", "lib", "put"}
UNSUPPORTED = {
    ast.Global: "global",
    ast.Nonlocal: "nonlocal",
    ast.Try: "try",
    ast.With: "with",
    ast.Delete: "del",
    ast.NamedExpr: ":=",
    ast.Match: "match",
    ast.Import: "import",
    ast.ImportFrom: "import",
    ast.Set: "a set",
    ast.SetComp: "a set",
    ast.Dict: "a dict; use an array",
    ast.DictComp: "a dict; use an array",
    ast.Lambda: "lambda",
    ast.GeneratorExp: "a generator expression; put it in square brackets",
    ast.FunctionDef: "a function defined inside it; move that one out",
}

_translated: dict[bytes, Callable[..., Any]] = {}


def translate(function: Any, callers: tuple[Any, ...] = ()) -> Callable[..., Any]:
    """A compilable copy. It is the same object until the source, or a global it reads, changes."""
    try:
        lines, first_line = inspect.getsourcelines(function.__code__)
        tree = ast.increment_lineno(ast.parse(textwrap.dedent("".join(lines))), first_line - 1)
    except (OSError, SyntaxError):
        raise CompileError(
            function, "its source cannot be read; put it in a cell or file"
        ) from None
    definition = tree.body[0]
    if not isinstance(definition, ast.FunctionDef) or function in callers:
        raise CompileError(function, "it must be written with def, and must not call itself")
    guard = _Guard(function, (*callers, function))
    guard.rewrite(definition)
    tree.body += guard.extras
    frozen = {
        name: id(v) if callable(v) else repr(v) if inspect.ismodule(v) else v
        for name, v in guard.names.items()
    }
    key = pickle.dumps((lines, function.__code__.co_filename, frozen, function.__defaults__))
    if key not in _translated:
        names: dict[str, Any] = guard.names | {
            "_guards": guards,
            "_operator": operator,
            "__name__": "student",
        }
        exec(compile(ast.fix_missing_locations(tree), function.__code__.co_filename, "exec"), names)
        _translated[key] = names[definition.name]
        _translated[key].__defaults__ = function.__defaults__
        for part in definition, *guard.extras:
            register_jitable(**structs.OPTIONS | {"error_model": "python"})(names[part.name])
    return _translated[key]


class _Guard(ast.NodeTransformer):
    def __init__(self, function: Any, callers: tuple[Any, ...]) -> None:
        self.function, self.callers = function, callers
        self.names: dict[str, Any] = {}  # the globals it reads, as they are now
        self.assigned: set[str] = set()
        self.bound: set[str] = set()  # sure to have a value at this point
        self.extras: list[ast.FunctionDef] = []
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        self.scope = function.__globals__ | {name: cell.cell_contents for name, cell in cells}

    def rewrite(self, definition: ast.FunctionDef) -> None:
        definition.decorator_list, definition.returns, definition.args.defaults = [], None, []
        for argument in definition.args.args:
            argument.annotation = None
        self.bound = {argument.arg for argument in definition.args.args}
        self.assigned = _stored(definition.body) - self.bound
        flags = [_flag(name, False) for name in sorted(self.assigned)]
        definition.body = flags + self.block(definition.body)

    def refuse(self, node: Any, reason: str) -> NoReturn:
        raise CompileError(self.function, reason, node.lineno)

    def visit(self, node: ast.AST) -> Any:
        if type(node) in UNSUPPORTED:
            self.refuse(node, f"compiled code cannot use {UNSUPPORTED[type(node)]}")
        return super().visit(node)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        if not isinstance(node.ctx, ast.Load) or node.id in self.bound:
            return node
        if node.id in self.assigned:
            return _call("bound", ast.Name(f"_has_{node.id}", ast.Load()), node, at=node)
        if node.id in self.scope:
            self.names[node.id] = self.frozen(node, self.scope[node.id])
        elif node.id in ("set", "dict", "hash", "pow"):
            self.refuse(node, f"{node.id}() behaves differently when compiled")
        return node

    def frozen(self, node: ast.Name, value: Any) -> Any:
        if inspect.isfunction(value) and sources.is_fingerprinted(value):
            structs.register(value)
        elif isinstance(value, np.ndarray):
            return value.copy()
        elif not (_is_constant(value) or value is math or value is np or _is_mathematics(value)):
            if inspect.isfunction(value) and not value.__module__.startswith("rlteach."):
                return translate(value, self.callers)
            self.refuse(
                node,
                f"{node.id} is a {type(value).__name__}; compiled code can read numbers, tuples, "
                "arrays, math, numpy and your own functions, and draws from agent.random()",
            )
        return value

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        if not isinstance(node.ctx, ast.Load):
            self.refuse(node, "it assigns to an attribute; change agent.Q in place instead")
        if node.attr == "random" and self.scope.get(getattr(node.value, "id", "")) is np:
            self.refuse(node, "np.random would ignore the seed; use agent.random()")
        if node.attr in UNCHECKED_ATTRIBUTES or node.attr.startswith("_"):
            self.refuse(node, f"compiled code cannot use .{node.attr}")
        return self.generic_visit(node)

    def visit_Assign(self, node: Any) -> list[ast.AST]:
        # Each target gets a statement of its own, in Python's order, so that it can be checked.
        writes = _Writes()
        node.value = self.visit(node.value)
        if all(isinstance(target, ast.Name) for target in node.targets):
            return [node, *self.bind(node, node.targets)]
        node.targets = [writes.visit(target) for target in node.targets]
        statements: list[ast.AST] = [node]
        for target, name in writes.found:
            value = self.fitting(target, ast.Name(name, ast.Load()))
            statements.append(ast.copy_location(ast.Assign([self.visit(target)], value), node))
            statements += self.bind(node, [target])
        return statements

    def fitting(self, target: Any, value: ast.expr) -> ast.expr:
        """The value, guarded against being rounded to fit the list that it is written to."""
        if not isinstance(target, ast.Subscript):
            return value
        if any(isinstance(part, ast.Call) for part in ast.walk(target.value)):
            self.refuse(target, "it writes into the result of a call; give that a name first")
        return _call("fitting", self.visit(copy.deepcopy(target.value)), value, at=target)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> list[ast.AST]:
        if node.value is None:
            return [ast.copy_location(ast.Pass(), node)]
        return self.visit_Assign(ast.copy_location(ast.Assign([node.target], node.value), node))

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        if not isinstance(node.target, ast.Name):
            value = self.visit(node.value)
            if isinstance(node.op, ast.Div):
                value = ast.BinOp(value, ast.Mult(), ast.Constant(1.0))
            node.value = self.fitting(node.target, value)
            node.target = self.visit(node.target)
            return node
        old = self.visit(ast.copy_location(ast.Name(node.target.id, ast.Load()), node))
        if type(node.op) not in OPERATIONS:
            return [ast.copy_location(ast.Expr(old), node), self.generic_visit(node)]
        value = _arithmetic("i" + OPERATIONS[type(node.op)], old, self.visit(node.value), node)
        return ast.copy_location(ast.Assign([node.target], value), node)

    def visit_BinOp(self, node: ast.BinOp) -> ast.expr:
        self.generic_visit(node)
        if type(node.op) not in OPERATIONS:
            return node
        return _arithmetic(OPERATIONS[type(node.op)], node.left, node.right, node)

    def visit_Subscript(self, node: ast.Subscript) -> ast.expr:
        def guarded(part: ast.expr) -> ast.expr:
            is_literal = isinstance(part, ast.Slice | ast.Constant | ast.UnaryOp)
            return part if is_literal else _call("index", part, at=part)

        self.generic_visit(node)
        if isinstance(node.slice, ast.Tuple):
            node.slice.elts = [guarded(part) for part in node.slice.elts]
        else:
            node.slice = guarded(node.slice)
        return node

    def visit_Call(self, node: ast.Call) -> ast.expr:
        root = node.func.value if isinstance(node.func, ast.Attribute) else node.func
        name = getattr(root, "id", "")
        origin = self.scope.get(name)
        if name in ("max", "min", "sum") and node.args and type(node.args[0]) is ast.GeneratorExp:
            items: Any = node.args[0]
            node.args[0] = ast.copy_location(ast.ListComp(items.elt, items.generators), items)
        for keyword in node.keywords:
            kind = {"int": "int64", "bool": "bool"}.get(getattr(keyword.value, "id", ""))
            if keyword.arg == "dtype" and kind:
                keyword.value = ast.copy_location(ast.Constant(kind), node)
        self.generic_visit(node)
        if name == "reversed" and origin is None:
            return _call("backwards", *node.args, at=node)
        is_math = origin is math or getattr(origin, "__module__", None) == "math"
        rounds = name in ("int", "round") or ast.unparse(node.func).endswith(("floor", "ceil"))
        if rounds and node.args:
            node.args[0] = _call("finite", node.args[0], at=node)
        return _call("finite", node, at=node) if is_math else node

    def visit_While(self, node: Any) -> ast.AST:
        head = node.iter if isinstance(node, ast.For) else node.test
        setattr(node, "iter" if isinstance(node, ast.For) else "test", self.visit(head))
        before = self.bound
        flags = self.bind(node, [node.target] if isinstance(node, ast.For) else [])
        poll = [] if isinstance(node, ast.If) else [ast.Expr(_call("poll", at=head))]
        node.body = [*poll, *flags, *self.block(node.body)]
        self.bound = before
        node.orelse = self.block(node.orelse)
        self.bound = before
        return node

    visit_For = visit_If = visit_While

    def block(self, statements: list[ast.stmt]) -> list[ast.stmt]:
        module = ast.Module(statements, [])
        self.generic_visit(module)
        return module.body

    def visit_ListComp(self, node: Any) -> ast.expr:
        """Becomes a function of its own: where Numba inlines one, it can drop writes to arrays."""
        own = _stored([clause.target for clause in node.generators])
        used = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
        if any(getattr(part, "id", "") in own for part in ast.walk(node.generators[0].iter)):
            self.refuse(node, "a comprehension reuses a name that it loops over; rename one")
        names = sorted((used - own) & (self.assigned | self.bound))
        call: Any = ast.parse(f"_list_{len(self.extras)}({', '.join(names)})", mode="eval").body
        lines = [f"_items.append({ast.unparse(node.elt)})"]
        for clause in reversed(node.generators):
            tests = [f"if not ({ast.unparse(test)}): continue" for test in clause.ifs]
            head = f"for {ast.unparse(clause.target)} in {ast.unparse(clause.iter)}:"
            lines = [head, *(f" {line}" for line in tests + lines)]
        body = "".join(f"\n {line}" for line in ["_items = []", *lines, "return _items"])
        helper: Any = ast.parse(f"def {ast.unparse(call)}:{body}").body[0]
        for part in (*ast.walk(helper), *ast.walk(call)):
            ast.copy_location(part, node)
        self.extras.append(helper)
        outer = self.assigned, self.bound
        self.rewrite(helper)
        self.assigned, self.bound = outer
        call.args = [self.visit(name) for name in call.args]
        return call

    def bind(self, node: ast.stmt, targets: list[Any]) -> list[ast.stmt]:
        """Statements that note, as the code runs, that these names now have values."""
        names = sorted(_stored(targets) - self.bound)
        self.bound = self.bound | set(names)
        return [ast.copy_location(_flag(name, True), node) for name in names]


class _Writes(ast.NodeTransformer):
    """Replaces each of an assignment's targets with a temporary name."""

    def __init__(self) -> None:
        self.found: list[tuple[ast.expr, str]] = []

    def visit_Subscript(self, node: Any) -> ast.expr:
        self.found.append((node, f"_value_{node.lineno}_{node.col_offset}"))
        return ast.Name(self.found[-1][1], ast.Store())

    visit_Attribute = visit_Name = visit_Subscript


def _stored(nodes: list[Any]) -> set[str]:
    """The names that these nodes assign to, outside comprehensions."""
    names = set()
    for node in nodes:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
        elif not isinstance(node, ast.comprehension):
            names |= _stored(list(ast.iter_child_nodes(node)))
    return names


def _flag(name: str, value: bool) -> ast.stmt:
    return ast.Assign([ast.Name(f"_has_{name}", ast.Store())], ast.Constant(value))


def _call(guard: str, *args: ast.expr, at: ast.AST) -> ast.expr:
    function = ast.Attribute(ast.Name("_guards", ast.Load()), guard, ast.Load())
    return ast.copy_location(ast.Call(function, list(args), []), at)


def _arithmetic(name: str, a: ast.expr, b: ast.expr, at: ast.AST) -> ast.expr:
    operation = ast.Attribute(ast.Name("_operator", ast.Load()), name, ast.Load())
    return _call("arithmetic", operation, a, b, at=at)


def _is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return value is None or isinstance(value, int | float | str | np.generic)


def _is_mathematics(value: Any) -> bool:
    return isinstance(value, np.ufunc) or (
        callable(value) and getattr(value, "__module__", None) in ("math", "numpy")
    )
