"""Prints a script in the one layout. Only spaces, line breaks and separating commas change."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from bbdsl import limits
from bbdsl.errors import ScriptError
from bbdsl.syntax import nodes
from bbdsl.syntax.boxes import BREAK, JOINT, SPACE, Box, CommentText, Gap, Indented, Text, fit
from bbdsl.syntax.parser import parse_script

WIDTH = 110
Place = tuple[int, int]
_END: Place = (limits.SCRIPT_CHARACTERS + 2, 0)


def format_script(script: nodes.Script) -> str:
    """The text of a script that has no syntax errors."""
    if script.diagnostics:
        raise ScriptError("A script with syntax errors cannot be formatted.")
    text = fit(_Printer(script.comments).lines(script.statements, 0, _END), WIDTH).strip("\n") + "\n"
    if len(text) > limits.SCRIPT_CHARACTERS:
        raise ScriptError(
            f"Formatted, the script would pass the limit of {limits.SCRIPT_CHARACTERS:,} characters."
        )
    # This text is about to replace the author's only copy.
    if any(new != old for new, old in zip_longest(_outline(parse_script(text)), _outline(script))):
        raise ScriptError("Formatting would change what the script says. This is a fault in bbdsl.")
    return text


def _outline(script: nodes.Script) -> Iterator[object]:
    """All that `==` compares, flat, since the deepest trees are too deep for `==`."""
    yield script.diagnostics
    for top in (*script.statements, *script.comments):
        for node in top.walk():
            yield type(node)
            for value in node.contents():
                parts = value if isinstance(value, tuple) else (value,)
                yield [isinstance(part, nodes.Node) or part for part in parts]


def _start(node: nodes.Node) -> Place:
    return node.span.line, node.span.column


def _end(node: nodes.Node) -> Place:
    return node.span.end_line, node.span.end_column


class _Printer:
    """Visits nodes in written order. A comment goes to the first place after it where a line may break."""

    def __init__(self, comments: Sequence[nodes.Comment]) -> None:
        self._comments = deque(comments)

    def _passed(self, place: Place) -> Iterator[nodes.Comment]:
        while self._comments and _start(self._comments[0]) < place:
            yield self._comments.popleft()

    def _remarks(self, line: int, place: Place) -> list[Text]:
        """The comments before `place`. The first stays beside the code that ends on `line`, if it was."""
        return [
            CommentText(f"  {comment.text}")
            if position == 0 and comment.span.line <= line
            else [BREAK, CommentText(comment.text)]
            for position, comment in enumerate(self._passed(place))
        ]

    def lines(self, statements: Sequence[nodes.Statement], line: int, end: Place) -> list[Text]:
        """Statements and comments, each after a line break. One blank line is kept between two of them."""
        out: list[Text] = []
        begun = False

        def begin_line(node: nodes.Node) -> None:
            nonlocal begun, line
            out.append([BREAK] * (2 if begun and node.span.line > line + 1 else 1))
            begun, line = True, max(line, node.span.end_line)

        for statement in [*statements, None]:
            for position, comment in enumerate(self._passed(_start(statement) if statement else end)):
                beside = position == 0 and comment.span.line <= line
                if not beside:
                    begin_line(comment)
                out.append(CommentText(f"  {comment.text}" if beside else comment.text))
            if statement is not None:
                begin_line(statement)
                text = self._node(statement)
                # At the top level each is fitted at once, so that a long script's boxes do not pile up.
                out.append(fit(text, WIDTH) if end == _END else text)
        return out

    def _after(self, lead: str, optional: nodes.Node | None) -> Text:
        return "" if optional is None else [lead, self._node(optional)]

    def _block(self, block: nodes.Block) -> Text:
        inside = self.lines(block.statements, block.span.line, _end(block))
        return ["{", Indented(inside), BREAK, "}"] if inside else "{}"

    def _items(self, brackets: str, items: Sequence[nodes.Node], line: int, end: Place) -> Text:
        """A bracketed list, whose opening bracket is on `line`."""
        is_record = brackets == "{}"
        edge = SPACE if is_record and items else JOINT
        inside: list[Text] = []
        for position, item in enumerate(items):
            # In a record, a line break does the comma's work.
            between = Gap(", ") if is_record else SPACE
            inside += ["," if position > 0 and not is_record else "", self._remarks(line, _start(item))]
            inside += [between if position else edge, self._node(item, free=not is_record)]
            line = item.span.end_line
        remarks = self._remarks(line, end)
        if not items and not remarks:
            return brackets
        # Plain values fill each line, so that a long table of them does not take a line for each.
        if brackets == "[]" and all(isinstance(item, nodes.Literal) for item in items):
            for position in range(4, len(inside), 4):
                if not inside[position + 1]:
                    inside[position + 2] = Box(SPACE)
        return Box([brackets[0], Indented([inside, remarks]), edge, brackets[1]])

    def _chain(self, node: nodes.Chain, free: bool) -> Text:
        out = [self._node(node.operands[0], free)]
        for position, operator in enumerate(node.operators):
            before, operand = node.operands[position : position + 2]
            if operator == "^":
                out.append(operator)
            elif free:
                out += [self._remarks(before.span.end_line, _start(operand)), SPACE, f"{operator} "]
            else:
                out.append(f" {operator} ")
            out.append(self._node(operand, free))
        return Box(out)

    def _conditional(self, node: nodes.Conditional, free: bool) -> Text:
        cases: list[Text] = []
        following = [*node.conditions[1:], node.otherwise]
        for condition, value, after in zip(node.conditions, node.values, following, strict=True):
            cases += ["if ", self._node(condition, free), " then ", self._node(value, free)]
            gap: Text = [self._remarks(value.span.end_line, _start(after)), SPACE]
            cases += [gap if free else Indented(gap), "else "]
        return Box([cases, self._node(node.otherwise, free)])

    def _if(self, node: nodes.If) -> Text:
        out: list[Text] = []
        for condition, block in zip(node.conditions, node.blocks, strict=True):
            out += [" else if " if out else "if ", self._node(condition), " ", self._block(block)]
        return [out, " else ", self._block(node.otherwise)] if node.otherwise else out

    def _comprehension(self, node: nodes.Comprehension) -> Text:
        element, source = node.element, node.source
        inside: list[Text] = [self._remarks(node.span.line, _start(element)), JOINT]
        inside.append(self._node(element, True))
        inside += [self._remarks(element.span.end_line, _start(source)), SPACE, f"for {node.name.text} in "]
        inside += [self._node(source, True), self._remarks(source.span.end_line, _end(node))]
        return Box(["[", Indented(inside), JOINT, "]"])

    def _node(self, node: nodes.Node | None, free: bool = False) -> Text:
        """`free` is true inside `( )` and `[ ]`, where a line may break anywhere."""
        show = self._node
        match node:
            case None:
                return ""
            case nodes.Name() | nodes.Literal():
                return node.text
            case nodes.Group():
                return self._items("()", [node.inner], node.span.line, _end(node))
            case nodes.Unary():
                return ["not " if node.operator == "not" else "-", show(node.operand, free)]
            case nodes.Chain():
                return self._chain(node, free)
            case nodes.Conditional():
                return self._conditional(node, free)
            case nodes.Call():
                return [node.function.text, self._items("()", node.arguments, node.span.line, _end(node))]
            case nodes.Attribute():
                return [show(node.owner, free), ".", node.name.text]
            case nodes.Index():
                return [show(node.sequence, free), "[", show(node.position), "]"]
            case nodes.Slice():
                return [show(node.sequence, free), "[", show(node.start), ":", show(node.end), "]"]
            case nodes.ListDisplay():
                return self._items("[]", node.items, node.span.line, _end(node))
            case nodes.Comprehension():
                return self._comprehension(node)
            case nodes.Round():
                return ["round ", show(node.record)]
            case nodes.Record():
                return self._items("{}", node.entries, node.span.line, _end(node))
            case nodes.Field():
                return [node.name.text, self._after(" = ", node.value)]
            case nodes.Parameter():
                return [node.name.text, self._after(": ", node.type)]
            case nodes.TypeName():
                return [node.name.text, ["[", show(node.element), "]"] if node.element else ""]
        return self._statement(node)

    def _statement(self, node: nodes.Node) -> Text:
        show = self._node
        match node:
            case nodes.Title():
                return f"test {node.name.text}"
            case nodes.HeaderSection():
                return [f"{node.keyword} ", show(node.record)]
            case nodes.Param():
                return [f"param {node.name.text}", self._after(" = ", node.value)]
            case nodes.Evidence():
                arguments = self._items("()", node.arguments, node.span.line, _end(node))
                return [f"evidence {node.name.text} = {node.kind.text}", arguments]
            case nodes.Expect():
                return ["expect power >= ", show(node.power), " at ", show(node.at)]
            case nodes.Function():
                return self._declared("fn", node, " = ", node.body)
            case nodes.Extern():
                return self._declared("extern", node, " -> ", node.result)
            case nodes.Binding():
                return [f"{'var' if node.mutable else 'let'} {node.name.text} = ", show(node.value)]
            case nodes.Assignment():
                return [f"{node.name.text} {node.operator} ", show(node.value)]
            case nodes.RoundStatement():
                return [f"round {node.name.text} " if node.name else "round ", show(node.round.record)]
            case nodes.Repeat():
                return ["repeat", self._after(" ", node.count), " ", self._block(node.body)]
            case nodes.For():
                return [f"for {node.name.text} in ", show(node.source), " ", self._block(node.body)]
            case nodes.If():
                return self._if(node)
            case nodes.Observe():
                observed = ["observe ", show(node.value), f" into {node.evidence.text}"]
                return [observed, self._after(" stake ", node.stake)]
            case nodes.Stop():
                return ["stop when ", show(node.condition)]
        assert isinstance(node, nodes.Certify)
        return ["certify when ", show(node.condition)]

    def _declared(self, word: str, node: nodes.Function | nodes.Extern, sign: str, last: nodes.Node) -> Text:
        parameters = self._items("()", node.parameters, node.span.line, _start(last))
        return [f"{word} {node.name.text}", parameters, sign, self._node(last)]
