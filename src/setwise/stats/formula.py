"""R-style formulas, read as data.

Only this grammar is accepted, and no text is handed to Python or to a parser that evaluates it.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from setwise.stats.transforms import CODINGS, FUNCTIONS

_WORD = r"[\w.]+"
_NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?(?![\w.])"
_TOKEN = re.compile(
    rf"(?P<number>{_NUMBER})|(?P<word>{_WORD})|`(?P<quoted>(?:\\.|[^`\\])*)`"
    r"""|(?P<text>'[^']*'|"[^"]*")|(?P<sign>%in%|\*\*|\S)""",
    re.S,
)
# R's precedence. A sign before a value binds less tightly than a power: -x^2 is -(x^2).
_PRECEDENCE = {"|": 1, "+": 2, "-": 2, "*": 3, "/": 3, "%in%": 4, ":": 5, "**": 7}
_UNARY, _OPERAND = 6, 8
_TRUTH = {"TRUE": True, "True": True, "FALSE": False, "False": False}
_SYNONYMS = {"^": "**", "as.factor": "factor"}
_MOST_TERMS = 1000
BACKTICKS = "a name with spaces or signs goes in `backticks`"


def quoted(name: str) -> str:
    """Write any column's name so that a formula reads it as that name."""
    return "`" + re.sub(r"([`\\])", r"\\\1", name) + "`"


@dataclass(frozen=True)
class Column:
    name: str

    def __str__(self) -> str:
        is_plain = re.fullmatch(_WORD, self.name) and not re.fullmatch(_NUMBER, self.name)
        return self.name if is_plain else quoted(self.name)


@dataclass(frozen=True)
class Constant:
    value: float | str

    def __str__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True)
class Call:
    """A function or an operator. An argument's keyword is "" if it was given by position."""

    function: str
    arguments: tuple[Node, ...]
    keywords: tuple[str, ...] = ()

    @property
    def precedence(self) -> int:
        if self.function not in _PRECEDENCE:
            return _OPERAND
        return _UNARY if len(self.arguments) == 1 else _PRECEDENCE[self.function]

    def __str__(self) -> str:
        if self.precedence == _OPERAND:
            pairs = zip(self.keywords, self.arguments, strict=True)
            listed = ", ".join(f"{key}={value}" if key else str(value) for key, value in pairs)
            return f"{self.function}({listed})"
        if self.precedence == _UNARY:
            return self.function + _bracketed(self.arguments[0], _UNARY)
        is_power = self.function == "**"
        left = _bracketed(self.arguments[0], self.precedence + is_power)
        right = _bracketed(self.arguments[1], self.precedence + (not is_power))
        return f"{left} {self.function} {right}"


Node = Column | Constant | Call
# A term is a product of variables, such as genotype:log(dose). The intercept has none.
Term = tuple[Node, ...]


def _bracketed(node: Node, precedence: int) -> str:
    return f"({node})" if isinstance(node, Call) and node.precedence < precedence else str(node)


def label(variable: Node) -> str:
    """Name a variable as the names of its coefficients do."""
    if not isinstance(variable, Column):
        return str(variable)
    return quoted(variable.name) if variable.name in ("1", "Intercept") else variable.name


def columns_in(nodes: Iterable[Node]) -> Iterator[str]:
    for node in nodes:
        if isinstance(node, Column):
            yield node.name
        elif isinstance(node, Call):
            is_operator = node.function in _PRECEDENCE
            yield from columns_in(node.arguments if is_operator else node.arguments[:1])


@dataclass(frozen=True)
class Formula:
    """A formula's terms: the intercept, then main effects, then interactions.

    `block` has the columns of (1|subject) or (1|group:number), which is no term.
    """

    text: str
    terms: tuple[Term, ...]
    block: tuple[str, ...] = ()

    def blocked(self, block: tuple[str, ...], without: str | None = None) -> Formula:
        """Give the formula with this block, less the terms that use a column."""
        kept = [term for term in self.terms if term and without not in set(columns_in(term))]
        parts = [] if () in self.terms or not kept else ["0"]
        parts += [":".join(map(str, term)) for term in kept]
        return parse_formula(f"~ {' + '.join([*parts, block_term(block)])}")

    @property
    def variables(self) -> list[Node]:
        return list(dict.fromkeys(variable for term in self.terms for variable in term))

    @property
    def bare_columns(self) -> set[str]:
        """The columns outside calls. Inside C(), I() or log(), the user has said what one is."""
        return {variable.name for variable in self.variables if isinstance(variable, Column)}

    def computed_from(self, name: str) -> list[Node]:
        """The variables that take a column as a quantity, such as log(dose) but not C(dose)."""
        return [
            variable
            for variable in self.variables
            if name in columns_in([variable]) and Column(name) not in (variable, coded(variable))
        ]


def coded(variable: Node) -> Node | None:
    """Give the x of C(x) or factor(x)."""
    if isinstance(variable, Call) and variable.function in ("C", "factor"):
        return variable.arguments[0]
    return None


def block_term(columns: tuple[str, ...]) -> str:
    return f"(1|{':'.join(str(Column(name)) for name in columns)})"


def with_block(formula: str, column: str) -> str:
    """Add (1|column) to a formula, whatever the column's name."""
    if parse_formula(formula).block == (column,):
        return formula
    return parse_formula(f"{formula} + {block_term((column,))}").text


def parse_formula(text: str) -> Formula:
    try:
        blocks: list[tuple[str, ...]] = []
        tree = _without_blocks(_Parser(text).formula(), blocks) or Constant(1)
        if len(set(blocks)) > 1:
            raise ValueError("it can have one block only; make the other an ordinary term")
        intercept: list[Term] = [] if _intercept(tree) is False else [()]
        terms = sorted(intercept + _terms(tree), key=len)
    except (ValueError, RecursionError) as error:
        reason = error if isinstance(error, ValueError) else "it is too long or too deeply nested"
        raise ValueError(f"the design {text!r} cannot be read: {reason}") from None
    return Formula(text, tuple(terms), blocks[0] if blocks else ())


def _without_blocks(node: Node, blocks: list[tuple[str, ...]]) -> Node | None:
    """Move each (1|column) of a sum to `blocks`, and give what is left."""
    match node:
        case Call("|", (Constant(1), labels)) if len(terms := _terms(labels)) == 1:
            if all(isinstance(coded(one) or one, Column) for one in terms[0]):
                blocks.append(tuple(columns_in(terms[0])))
                return None
        case Call("+" | "-" as sign, (left, right)):
            last = _without_blocks(right, blocks) if sign == "+" else right
            kept = tuple(one for one in (_without_blocks(left, blocks), last) if one)
            return Call(sign if last else "+", kept) if kept else None
    return node


def parse_term(text: str) -> Term:
    """Read one term, such as "a:log(b)". A sum is refused, even if it comes to one term."""
    _, term = parse_formula(text).terms
    pending = [_Parser(text).formula()]
    for node in pending:
        if isinstance(node, Call) and node.function == ":":
            pending.extend(node.arguments)
        elif node not in term:
            raise ValueError(f"{text!r} is not one term")
    return term


class _Parser:
    """Precedence climbing, over tokens of a kind and a text."""

    def __init__(self, text: str) -> None:
        found = ((str(match.lastgroup), match) for match in _TOKEN.finditer(text))
        self.tokens = [("end", ""), *reversed([(kind, match[kind]) for kind, match in found])]

    def formula(self) -> Node:
        self.accept("~")
        if ("sign", "~") in self.tokens:
            raise ValueError("it must be one right-hand side, such as '~ batch + treatment'")
        tree = self.expression()
        if len(self.tokens) > 1:
            raise self.unexpected()
        return tree

    def accept(self, sign: str) -> bool:
        return self.tokens[-1] == ("sign", sign) and bool(self.tokens.pop())

    def expect(self, sign: str) -> None:
        if not self.accept(sign):
            raise self.unexpected()

    def unexpected(self) -> ValueError:
        kind, text = self.tokens[-1]
        if kind == "end":
            return ValueError("it ends where a name or a closing bracket should follow")
        return ValueError(
            f"{text!r} is out of place; a design has columns, + - * : / ^ %in% and functions such "
            f"as log() ({BACKTICKS})"
        )

    def expression(self, least: int = 1) -> Node:
        left = self.operand()
        while True:
            kind, text = self.tokens[-1]
            sign = _SYNONYMS.get(text, text)
            if kind != "sign" or _PRECEDENCE.get(sign, 0) < least:
                return left
            self.tokens.pop()
            left = Call(sign, (left, self.expression(_PRECEDENCE[sign] + (sign != "**"))))

    def operand(self) -> Node:
        for sign in "+-":
            if self.accept(sign):
                return Call(sign, (self.expression(_UNARY),))
        if self.accept("("):
            inner = self.expression()
            self.expect(")")
            return inner
        if self.tokens[-1][0] in ("sign", "end"):
            raise self.unexpected()
        kind, text = self.tokens.pop()
        if kind == "number":
            return Constant(int(text) if text.isdecimal() and len(text) < 19 else float(text))
        if kind == "text":
            return Constant(text[1:-1])
        if kind == "quoted":
            return Column(re.sub(r"\\([`\\])", r"\1", text))
        return self.call(_SYNONYMS.get(text, text)) if self.accept("(") else Column(text)

    def call(self, function: str) -> Call:
        if function not in FUNCTIONS and function not in CODINGS:
            raise _no_function(function)
        arguments: list[Node] = []
        keywords = []
        while not self.accept(")"):
            if arguments:
                self.expect(",")
            is_named = self.tokens[-1][0] == "word" and self.tokens[-2] == ("sign", "=")
            keywords.append(self.tokens.pop()[1] if is_named else "")
            if is_named:
                self.expect("=")
            arguments.append(self.expression())
        return Call(function, tuple(arguments), tuple(keywords))


def _no_function(name: str) -> ValueError:
    return ValueError(f"a design has no function {name}(); it has {', '.join(FUNCTIONS)}")


def _intercept(node: Node) -> bool | None:
    """Whether a sum asks for an intercept (+ 1) or for none (+ 0, - 1). The last word counts."""
    match node:
        case Constant(0 | 1 as value):
            return bool(value)
        case Call("+" | "-" as sign, (*before, last)):
            if (asked := _intercept(last)) is not None:
                return asked == (sign == "+")
            return _intercept(before[0]) if before else None
    return None


def _terms(node: Node) -> list[Term]:
    """Expand the operators as R does (Wilkinson and Rogers 1973)."""
    match node:
        case Constant(0 | 1):
            return []
        case Call("+", operands):
            return _distinct([term for operand in operands for term in _terms(operand)])
        case Call("-", (*before, last)):
            dropped = set(map(frozenset, _terms(last)))
            kept = _terms(before[0]) if before else []
            return [term for term in kept if frozenset(term) not in dropped]
        case Call("**", (base, power)):
            return _crossed(base, power)
        case Call("*" | ":" | "/" | "%in%" as sign, operands):
            if any(isinstance(x, Constant) or _intercept(x) is not None for x in operands):
                raise ValueError(f"{sign} joins terms, not numbers; for arithmetic write I({node})")
            left, right = map(_terms, operands)
            if sign == "/":
                return _distinct(left + _products([sum(left, ())], right))
            if sign == "%in%":
                return _products([sum(right, ())], left)
            return _distinct((left + right if sign == "*" else []) + _products(left, right))
        case Call("|"):
            raise ValueError(
                "| only adds one column as a block, in brackets, as in '~ group + (1|subject)'"
            )
    _check_variable(node, is_outermost=True)
    if not set(columns_in([node])):
        raise ValueError(f"{node} uses no column ({BACKTICKS})")
    return [(node,)]


def _crossed(base: Node, power: Node) -> list[Term]:
    crossed = terms = _terms(base)
    # R reads age^2 as age, which is never what was meant.
    if len(terms) < 2:
        raise ValueError(f"^ crosses terms, as in (a + b)^2; for a power write I({base}^{power})")
    if not (isinstance(power, Constant) and isinstance(power.value, int) and power.value > 0):
        raise ValueError(f"terms are crossed to a whole power, as in (a + b)^2, not {power}")
    for _ in range(min(power.value, len(terms)) - 1):
        crossed = _products(crossed, terms)
    return crossed


def _products(left: list[Term], right: list[Term]) -> list[Term]:
    return _distinct(tuple(dict.fromkeys(one + other)) for one in left for other in right)


def _distinct(terms: Iterable[Term]) -> list[Term]:
    first: dict[frozenset[Node], Term] = {}
    for term in terms:
        first.setdefault(frozenset(term), term)
        if len(first) > _MOST_TERMS:
            raise ValueError(f"it has over {_MOST_TERMS:,} terms; cross fewer columns")
    return list(first.values())


def _check_variable(node: Node, is_outermost: bool = False) -> None:
    """Allow arithmetic and the listed functions, on columns and numbers."""
    match node:
        case Constant(str()):
            raise ValueError(f"{node} is text, not a column ({BACKTICKS})")
        case Call("+" | "-" | "*" | "/" | "**", operands):
            for operand in operands:
                _check_variable(operand)
        case Call(name, arguments, keywords) if name in FUNCTIONS:
            if FUNCTIONS[name].is_basis and not is_outermost:
                raise ValueError(f"{name}() gives several columns, so it cannot be inside a call")
            if not arguments or keywords[0]:
                raise ValueError(f"{name}() takes a column first")
            _check_variable(arguments[0])
            options_of(node)
        case Call(name):
            raise ValueError(f"{name} is out of place in {node}")


def options_of(call: Call) -> dict[str, Any]:
    """Give the arguments after the first, by name. Only the first option can go without one."""
    function, options = FUNCTIONS[call.function], {}
    for place, (keyword, node) in enumerate(zip(call.keywords, call.arguments, strict=True)):
        if place:
            name = keyword or (next(iter(function.options), "") if place == 1 else "")
            value = _option_value(node)
            if name in options or name not in function.options or not function.options[name](value):
                raise ValueError(f"{call} is not understood; write {call.function}{function.usage}")
            options[name] = value
    return options


def _option_value(node: Node) -> Any:
    """A number, a truth value, or a coding's name with its baseline. None for anything else."""
    match node:
        case Constant(value):
            return value
        case Column(name) | Call(name, ()):
            return (name,) if name in CODINGS else _TRUTH.get(name)
        case Call("contr.treatment" as name, (Constant(level),), ("" | "base",)):
            return name, level
    return None
