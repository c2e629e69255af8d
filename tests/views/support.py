from html.parser import HTMLParser
from pathlib import Path

from tests.api.support import least_squares

EXAMPLES = Path(__file__).parents[2] / "examples"
MARKUP = "</style></title><script>document.title='ran'</script><img src=x.png>"


class Page(HTMLParser):
    """A page's tags, attributes and visible words."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.parts, self.drawn = [], [], [], []
        self.feed(html.read_text(encoding="utf-8") if isinstance(html, Path) else html)
        self.text = " ".join("".join(self.parts).split())
        self.tones = [
            v.split()[1] for name, v in self.attributes if name == "class" and v.startswith("status")
        ]

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.attributes += attrs

    def handle_data(self, data):
        if self.cdata_elem != "style":
            self.parts.append(data)
        if self.tags[-1:] == ["text"]:
            self.drawn.append(data)


def labeller(X, y, seed):
    predict = least_squares(X, y - 0.5, seed)
    return lambda X: predict(X) > 0


def fails_at_times(X, y, seed):
    if seed % 2:
        raise ValueError(MARKUP)
    return least_squares(X, y, seed)


def constant(X, y, seed):
    return lambda X: [1.0] * len(X)
