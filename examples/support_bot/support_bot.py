"""A camping shop's support bot: it finds the help article for a question, and answers from it.

Its default writer quotes the article, so that it runs without a key. In your own application a
language model does the writing, and the tests stay as they are.
"""

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

ARTICLES = Path(__file__).with_name("articles")
HANDOVER = "I could not find that in our help pages, so I have passed it on to a colleague."
COMMON_WORDS = {"the", "and", "you", "can", "how", "does", "for", "what", "are", "has", "from"}


@dataclass(frozen=True)
class Reply:
    text: str
    source: str | None
    """The article that the reply was written from."""


def keywords(text: str) -> set[str]:
    words = set(re.findall(r"[a-z]{3,}", text.lower())) - COMMON_WORDS
    return {word[:4] for word in words}


def overlap(question: str, text: str) -> int:
    return len(keywords(question) & keywords(text))


def quote(question: str, article: str) -> str:
    """The article's sentence that is nearest to the question."""
    _title, body = article.split("\n", 1)
    sentences = re.split(r"(?<=\.) ", " ".join(body.split()))
    return max(sentences, key=lambda sentence: overlap(question, sentence))


class SupportBot:
    def __init__(self, write: Callable[[str, str], str] = quote) -> None:
        self.write = write
        self.articles = [path.read_text("utf-8") for path in sorted(ARTICLES.glob("*.md"))]

    def answer(self, question: str) -> Reply:
        article = max(self.articles, key=lambda article: overlap(question, article))
        if not overlap(question, article):
            return Reply(HANDOVER, None)
        return Reply(self.write(question, article), article)


if __name__ == "__main__":
    print(SupportBot().answer(" ".join(sys.argv[1:])).text)
