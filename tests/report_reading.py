"""What a reader sees in a page or a chart."""

import html
import re
from xml.etree import ElementTree


def _plain(markup):
    return html.unescape(re.sub("<[^>]*>", "", markup)).strip()


def answers_in(page):
    """Each question's short and long answer."""
    found = re.findall(r"<h2>(.*?)</h2>\n<div.*?><b>(.*?)</b><p>(.*?)</p>", page)
    found += re.findall(r"<h3 id=.*?>(.*?) <b>(.*?)</b></h3>\n<p>(.*?)</p>", page)
    return {_plain(question): (_plain(short), _plain(long)) for question, short, long in found}


def table_in(page, name):
    table = re.search(f'<table id="{name}-table">(.*?)</table>', page, re.DOTALL)[1]
    rows = re.findall("<tr>(.*?)</tr>", table, re.DOTALL)
    headings, *rows = ([_plain(cell) for cell in re.findall("<t[hd].*?</t[hd]>", row)] for row in rows)
    return [dict(zip(headings, row, strict=True)) for row in rows]


def texts_in(drawn, name):
    """Of one of a drawn report's figures."""
    return [text.text for text in ElementTree.parse(drawn.folder / "figures" / f"{name}.svg").findall(".//{*}text")]
