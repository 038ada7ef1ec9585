"""HTML as a reader sees it, and as the standard's parser reads it."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from textnb.content.html.text import read_html, read_visible_html
from textnb.core.document import RawDocument
from textnb.features.versions import HIDDEN, VERSIONS
from textnb.model.settings import Settings

HIDING_STYLES = """
    display:none | DISPLAY : NONE !important;display:block | dis/**/play:none | display&#58;none
    \\64 isplay:none | color:transparent
    visibility:hidden | opacity:0 | opacity:.02 | opacity:3% | font-size:0 | font-size:1px | font-size:2pt
    font-size:.05em | font-size:5% | font:bold 0/0 a | color:white | color:#FFF | color:#fefefe
    color:rgb(255,255,255) | color:rgba(0,0,0,0) | color:hsl(0,0%,100%) | color:#00000000 | background:black
    color:red;background-color:#f00 | position:absolute;left:-9999px | position:fixed;top:-100em
    text-indent:-9999px | margin-left:-5000px | max-height:0;overflow:hidden | width:1px;overflow:hidden
    position:absolute;clip:rect(0,0,0,0) | transform:scale(0)
"""
HIDING = [
    *(
        f'<span style="{style.strip()}">{{}}</span>'
        for line in HIDING_STYLES.strip().splitlines()
        for style in line.split("|")
    ),
    "<div hidden><p>{}<br></p></div>",
    "<font color=white>{}</font>",
    "<b title='>' style=display:none>{}</b>",
    "<style>.a, #b {{display:none}}</style><i class='z a'>{0}</i><u id=b>{0}</u>",
    "<q class=a>{}</q><style><!-- q.a {{font-size:0}} .a {{font-size:9pt}} --></style>",
    "<style>.a {{display:none !important}}</style><span class=a style=display:inline>{}</span>",
    "<span style=display:none><span style=display:inline>{}</span></span>",
    "<table hidden><tr><td>{}</table>",
    "<title>" + "{0} " * 30 + "</title>",
]


@pytest.mark.parametrize("hiding", HIDING)
def test_hidden_words_are_left_out_and_split_no_word(hiding):
    markup = f"<div>free pr{hiding.format('lunch 开会')}ize</div>"
    seen = read_visible_html(markup)
    assert (seen.text, seen.hides_words) == ("free prize", True)
    assert VERSIONS[3].read_html(markup, None) == seen
    assert "lunch" in read_html(markup).text


@pytest.mark.parametrize(
    "markup",
    [
        "<body bgcolor=black text=white>one",
        "<p style=color:#\u0661\u0661\u0661>one",
        "<table bgcolor=#003366><tr><td><font color=white>one</table>",
        "<table><tr><td background=a.gif style=color:#fff>one</table>",
        "<div style='color:white;background:url(a.png)'>one</div>",
        "<div style='color:white;background:#123 none repeat'>one</div>",
        "<div style=font-size:0><a style=font-size:14px>one</a> <a style=font-size:1rem>two</a></div>",
        "<div style=visibility:hidden><b style=visibility:visible>one</b></div>",
        "<div style=color:white><a href=x>one</a></div>",
        "<body bgcolor=black><p><font color=white>one</p><p>two",
        "<body bgcolor=black><b><div style=color:white>one</b> two</div>",
        "<p hidden><p>one<ul><li hidden><li>two</ul>",
        "<table><tr><td hidden><td>one<tr hidden><tr><td>two</table>",
        "<table hidden>one<tr><td></table>",
        "<div><span hidden></div>one",
        "<img hidden src=a>one<svg><path style=display:none /><text>two</text></svg>",
        "<p style=height:0>one<p style=left:-9999px>two<p style=opacity:.5;color:#999;font-size:8px>three",
        "<td style=font-size:1px>&nbsp;</td>one<font color=white> </font>two",
        "<style>@media print {.a {display:none}} div .b {display:none}</style><p class='a b'>one",
        "<style media=print>p {display:none}</style><p>one",
        "<style>.a {display:none} @media (max-width:9in) {p.a {display:block}}</style><p class=a>one",
        "<style>.a {color:white} body > p:first-child {background:navy}</style><p class=a>one",
        "<style>.a {display:none}</style><p class=a style=display:block>one",
        "<link rel=stylesheet href=a.css><p class=dark style=color:white>one",
        "<title>One</title><p data-x='style=display:none' aria-hidden=true>two",
    ],
)
def test_what_can_be_seen_is_read_as_ever(markup):
    assert read_visible_html(markup) == read_html(markup)
    assert read_html(markup).text


def test_a_hidden_link_is_no_evidence():
    assert read_visible_html("<p hidden><a href=a>x</a><img src=b></p><a href=c>y</a>").links == ("b", "c")


@pytest.mark.parametrize("mail", [False, True])
@pytest.mark.parametrize("head", [None, b"Content-Type: text/html\n\n"])
def test_hiding_words_is_a_feature_from_version_2(mail, head):
    page = "one<p hidden>two"
    markup = RawDocument(head + page.encode() if head else page)
    read = [Settings(mail=mail).featurizer(version=VERSIONS[number]).read(markup) for number in (1, 2)]
    assert [(document.text, HIDDEN in document.fields) for document in read] == [
        ("one\ntwo", False),
        ("one", True),
    ]


@pytest.mark.parametrize(
    ("start", "unit"),
    [
        ("<svg>", '<path d="M0 0"/>'),
        ("", "<p>x<o:p/></p>"),
        ("", "<p><span>x</p>"),
        ("<script>", "if(i<n)"),
        ("", "<font size=2>x<br>"),
        ("", "<div/>"),
        ("<select>", "<option>x"),
        ("<table>", "<tr><td><div>x"),
        ("<dl>", "<dt>x<dd><span>"),
        ("", "<a name=a>x"),
        ("", "<h1>x</h2>"),
    ],
)
@pytest.mark.parametrize("read", [read_html, read_visible_html])
def test_flat_html_is_not_refused_as_nested(read, start, unit):
    assert read(start + unit * 1_100).text.count("x") == unit.count("x") * 1_100


SOUP = re.findall(
    "[^|\n]+",
    """one| two|&amp;|&#x41;|&lt|a < b|<!-- <p> -->|<!DOCTYPE html>|<a href='x>y'>|</a>|<span>|</span>
<table>|</table>|<tr>|<td>|</td>|<p>|</p>|<div>|</div>|<li>|<br>|<title>a<x></title>|<body>
<script>if(i<n)</script>""",
)


@given(st.lists(st.sampled_from(SOUP)).map("".join))
def test_the_characters_are_those_that_the_parser_alone_finds(markup):
    page = LexborHTMLParser(markup)
    page.strip_tags(["script"])
    assert "".join(read_html(markup).text.split()) == "".join(page.root.text().split())
    assert read_visible_html(markup) == read_html(markup)


@pytest.mark.parametrize("read", [read_html, read_visible_html])
@pytest.mark.parametrize(
    ("markup", "links"),
    [
        ("x<a href=a", ()),
        ('x<a href="a>', ("a>",)),
        ("x<a href=a HREF=b><img src=' c&amp;d<\r'>", ("a", "c&d<")),
        ("x<a href=' a\tb '><script src=c></script>", ("a\tb", "c")),
    ],
)
def test_links_are_read_with_their_entities_and_not_from_half_a_tag(read, markup, links):
    assert (read(markup).text, read(markup).links) == ("x", links)


@pytest.mark.parametrize(
    "page",
    [
        "<style>body{background:#000}p{color:#fff}</style><p>seen",
        "<style>html{background:#000}</style><body><p style='color:#fff'>seen",
        "<style>@import url(dark.css);p{color:#fff}</style><body><p>seen",
        r"<style>.a{display:none}@media all{.md\:on{display:block}}</style><p class='a md:on'>seen",
        r"<style>.t{color:#fff}.bg\/5{background:#000}</style><p class='t bg/5'>seen",
        "<p style='position:absolute;top:3200px'>seen",
        "<p style='color:transparent;-webkit-background-clip:text'>seen",
        "<p style='opacity:0;animation:fade 1s forwards'>seen",
        "<p style='height:0;overflow:hidden;padding-bottom:56%'>seen",
        "<svg><style/></svg><p>seen",
        "<svg><title /></svg><p>" + "seen " * 50,
    ],
)
def test_new_models_read_what_only_seems_hidden(page):
    now, stored = (VERSIONS[number].read_html(page, None) for number in (3, 2))
    assert ({*now.text.split()}, now.hides_words) == ({"seen"}, False)
    assert stored.text == ""
