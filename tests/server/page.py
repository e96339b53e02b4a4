"""The dashboard's HTML, taken apart."""
import base64
import hashlib
import json
from html.parser import HTMLParser


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.elements = []
        self.feed(text)
        self.close()
        [self.style] = self.texts("style")
        *blocks, self.script = self.texts("script")
        self.block = "".join(blocks)
        self.data = json.loads(self.block) if blocks else None
        # After these, a browser would not see the script's end.
        assert "<!--" not in self.script or "<script" not in self.script.lower()
        for _, attributes, _ in self.elements:
            assert "src" not in attributes and attributes.get("href", "data:").startswith("data:")

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs), []))

    def handle_data(self, data):
        if self.cdata_elem:
            self.elements[-1][2].append(data)

    def texts(self, wanted):
        return ["".join(pieces) for tag, _, pieces in self.elements if tag == wanted]

    def own_rules(self):
        [policy] = [attributes["content"] for _, attributes, _ in self.elements
                    if attributes.get("http-equiv") == "Content-Security-Policy"]
        return self.rules(policy)

    def strict_rules(self):
        def source(text):
            return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
        return {"default-src": "'none'", "script-src": source(self.script), "style-src": source(self.style),
                "img-src": "data:", "base-uri": "'none'", "form-action": "'none'",
                "require-trusted-types-for": "'script'"}

    @staticmethod
    def rules(policy):
        return dict(rule.strip().split(" ", 1) for rule in policy.split(";"))
