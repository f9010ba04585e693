"""Regular expressions for words. The database's own \\w, \\d, \\s and \\b know only ASCII."""

import re
from typing import NamedTuple

from dbprep.engines import check_pattern
from dbprep.errors import ParameterError

_CLASSES = {"w": r"\pL\pN_", "d": r"\p{Nd}", "s": r"\pZ\t-\r\x1c-\x1f\x85"}
_PIECES = re.compile(r"\\Q.*?(?:\\E|\Z)|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|\\.|\(\?P?<\w|\(\?|.", re.S)
# Whole runs of word characters end at boundaries anyway.
_WHOLE_WORDS = re.compile(r"\\b((?:\\w)+(?:[+*]|\{\d+,\}))\\b")


class Pattern(NamedTuple):
    text: str
    group: int  # the one that is the word; 0 is the whole match


def read_pattern(written: str) -> Pattern:
    bare = written.removeprefix("(?u)")
    pieces = _PIECES.findall(whole[1] if (whole := _WHOLE_WORDS.fullmatch(bare)) else bare)
    groups = sum(piece.startswith("(") and piece != "(?" for piece in pieces)
    if groups > 1:
        raise ParameterError(
            f"token_pattern {written!r} has {groups} groups", "Write all but one as (?:...)."
        )
    pattern = "".join(_for_any_script(piece, written) for piece in pieces)
    check_pattern(pattern, written)
    return Pattern(pattern, groups)


def between(delimiters: str) -> Pattern:
    """What lies between the delimiters, without the spaces around it."""
    listed = "".join(f"\\x{{{ord(each):x}}}" for each in delimiters)
    edge = f"[^{listed}{_CLASSES['s']}]"
    return Pattern(f"{edge}(?:[^{listed}]*{edge})?", 0)


def _for_any_script(piece: str, written: str) -> str:
    def in_brackets(found: re.Match[str]) -> str:
        if found[1] in "WS":
            remedy = r"List what may match instead, such as \p{L} for any letter."
            raise ParameterError(f"token_pattern {written!r} has {found[0]} inside brackets", remedy)
        return r"\P{Nd}" if found[1] == "D" else _CLASSES.get(found[1], found[0])

    if piece.startswith("["):
        return re.sub(r"\\(.)", in_brackets, piece)
    if piece in (r"\b", r"\B"):
        problem = f"token_pattern {written!r} has {piece}, which the database would find inside café too"
        raise ParameterError(
            problem, "Leave it out, and limit a word's length with min_length and max_length."
        )
    if len(piece) == 2 and piece[0] == "\\" and piece[1].lower() in _CLASSES:
        return f"[{'^' * piece[1].isupper()}{_CLASSES[piece[1].lower()]}]"
    return piece
