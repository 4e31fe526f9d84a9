"""What the site's search box looks through: an entry for each page and each of its sections.

Quarto 1.9 writes such an index too, but may read its last page before that is written. Its index
also has the folded code, and lacks the text that the first page embeds.
"""

from typing import Any

from bs4 import BeautifulSoup, SoupStrainer, Tag

NOT_SEARCHED = "header, script, style, annotation, .downloads, details.code-fold:not([open])"


def entries_of(name: str, page: bytes) -> list[dict[str, Any]]:
    """The entries of the page with this path in the site, in the form that Quarto's box reads."""
    soup = BeautifulSoup(page.decode(), "html.parser", parse_only=SoupStrainer("main"))
    title = _text(soup.select_one("h1"))
    crumbs = [_text(crumb) for crumb in soup.select("header .breadcrumb-item")] or [title]
    for element in soup.select(NOT_SEARCHED):
        element.extract()
    sections = [section.extract() for section in soup.select("section.level2")]
    parts: list[tuple[str, str, Tag]] = [(name, "", soup)]
    parts += [(f"{name}#{part['id']}", _text(part.select_one("h2")), part) for part in sections]
    return [
        {
            "objectID": href,
            "href": href,
            "title": title,
            "section": heading,
            "text": _text(part),
            "crumbs": crumbs,
        }
        for href, heading, part in parts
    ]


def _text(element: Tag | None) -> str:
    return " ".join(element.get_text().split()) if element else ""
