"""The colours must split a study as the parser does."""

import json
import random
import re
from pathlib import Path

from pygments.lexers import get_lexer_for_filename
from pygments.token import Comment, Error, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

from annlang.editor.lexer import StudyLexer
from annlang.language.parse import parse

GRAMMAR = Path(__file__).parents[2] / "grammar"
PIECES = ["log2", "3bit", "10", "x2", "2.5e-3", "%", "ER+", "+", "as", "é", *'  \t,;\n#"“”']


def coloured(text):
    return [(kind, value) for kind, value in StudyLexer().get_tokens(text) if kind is not Whitespace]


def random_studies():
    generator = random.Random(0)
    return ["".join(generator.choices(PIECES, k=12)) for _ in range(500)]


def test_pygments_finds_the_lexer_by_file_name():
    assert isinstance(get_lexer_for_filename("study.study"), StudyLexer)


def test_a_study():
    assert coloured('encode 3bit; genes a + "b;#" as c # why\npanel 5, 25 % x2 "open') == [
        *[(Keyword, "encode"), (Name, "3bit"), (Punctuation, ";")],
        *[(Keyword, "genes"), (Name, "a"), (Operator, "+"), (String.Double, '"b;#"'), (Operator.Word, "as")],
        *[(Name, "c"), (Comment.Single, "# why")],
        *[(Keyword, "panel"), (Number, "5"), (Punctuation, ","), (Number, "25 %"), (Number, "x2"), (Error, '"open')],
    ]


def test_the_lexer_agrees_with_the_parser():
    for study in random_studies():
        study = "w " + re.sub("([;\n])", r"\1w ", study)  # a statement's first word is a keyword, whatever it is
        spans = [token.span for statement in parse(study) for item in statement.items for token in item]
        literals = [value for kind, value in coloured(study) if kind not in (Punctuation, Comment.Single, Error)]
        assert literals == [span.text[span.start - 1 : span.end - 1] for span in spans], study


def test_the_textmate_grammar_agrees_with_the_lexer():
    """Its patterns for literals mean the same to Python as to an editor."""
    [offered] = json.loads((GRAMMAR / "package.json").read_text())["contributes"]["grammars"]
    grammar = json.loads((GRAMMAR / offered["path"]).read_text("utf-8"))
    assert grammar["scopeName"] == offered["scopeName"]
    rules = [grammar["repository"]["comment"], *grammar["repository"]["literal"]["patterns"]]
    literal = re.compile("|".join(f"({rule['match']})" for rule in rules))
    scopes = {Name: "variable", Number: "constant", Operator: "keyword", Operator.Word: "keyword", Error: "invalid"}
    scopes |= {String.Double: "string", Comment.Single: "comment", Punctuation: "punctuation"}
    for study in random_studies():
        rest = re.sub("[;\n]", " ", study)
        found = [(rules[match.lastindex - 1]["name"].split(".")[0], match[0]) for match in literal.finditer(rest)]
        assert found == [(scopes[kind], value) for kind, value in coloured(f"w {rest}")[1:]], rest
