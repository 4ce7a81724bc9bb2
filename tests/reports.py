"""Reads an HTML report back: its words, its tables and its plots."""

import base64
import re
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree


class Plot:
    """The numbers on its axes, their labels, and any other words that stand in a panel."""

    def __init__(self, url):
        self.ticks, self.labels, self.notes = {"x": [], "y": []}, [], []
        svg = ElementTree.fromstring(base64.b64decode(url.removeprefix("data:image/svg+xml;base64,")))
        for group in svg.iter():
            kind = group.get("id", "")
            if kind[1:5] == "tick":
                self.ticks[kind[0]] += [
                    float(text.replace("−", "-")) for text in group.itertext() if text.strip()
                ]
            texts = [
                " ".join(each.itertext()).strip() for each in group if each.get("id", "").startswith("text")
            ]
            if kind.startswith("matplotlib.axis"):
                self.labels += texts
            elif kind.startswith("axes"):
                self.notes += texts


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.text, self.tags, self.images, self.rows, self.command = "", [], {}, [], None
        self._inside = None
        self.feed(html.partition("<body>")[2] or html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        found = dict(attributes)
        if tag == "img":
            self.images.setdefault(found["alt"], []).append(Plot(found["src"]))
        elif tag == "tr":
            self.rows.append([])
        elif tag in ("td", "th"):
            self.rows[-1].append("")
            self._inside = "cell"
        elif found.get("id") == "reproduce":
            self._inside = "command"

    def handle_endtag(self, tag):
        if tag in ("td", "th", "pre"):
            self._inside = None

    def handle_data(self, data):
        self.text += data
        if self._inside == "cell":
            self.rows[-1][-1] += data
        elif self._inside == "command":
            self.command = data


def read_report():
    html = Path("report.html").read_text("utf-8")
    assert html.startswith("<!DOCTYPE html>")
    assert "<title>rtid: " in html[:200]
    assert not re.search(r"https?://|<script|<link", html)
    return Page(html)


def report(rtid, command, *arguments):
    result = rtid(command, "--report", "report.html", "--json", *arguments)
    return read_report(), result
