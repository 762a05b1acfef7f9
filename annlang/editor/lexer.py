"""Colours for studies, wherever Pygments is used. Like the grammar, it knows literals and no vocabulary."""

from typing import ClassVar

from pygments.lexer import RegexLexer, default
from pygments.token import Comment, Error, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

_LETTER = r'[^\s;,#"“”„]'
_BOUNDARY = rf"(?!{_LETTER})"
_DECIMAL = r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"


class StudyLexer(RegexLexer):
    name = "annlang"
    aliases = ("annlang", "study")
    filenames = ("*.study",)
    mimetypes = ("text/x-annlang",)

    tokens: ClassVar = {
        "root": [
            (r"\s+", Whitespace),
            (r"#.*", Comment.Single),
            (r";", Punctuation),
            (rf"{_LETTER}+", Keyword, "statement"),
            default("statement"),
        ],
        "statement": [
            (r";", Punctuation, "#pop"),
            (r"\n", Whitespace, "#pop"),
            (r"[^\S\n]+", Whitespace),
            (r"#.*", Comment.Single),
            (r",", Punctuation),
            (r'"[^"\n]*"|[“”„][^"“”\n]*["“”]', String.Double),
            (r'["“”„].*', Error),
            (rf"{_DECIMAL}(?:[^\S\n]*%)?{_BOUNDARY}", Number),
            (rf"[xX\u00d7][0-9]+{_BOUNDARY}", Number),
            (rf"[+&-]{_BOUNDARY}", Operator),
            (rf"[aA][sS]{_BOUNDARY}", Operator.Word),
            (rf"{_LETTER}+", Name),
        ],
    }
