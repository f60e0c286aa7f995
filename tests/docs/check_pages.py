"""The manual's links lead somewhere, and its tables are complete:  check_pages.py ROOT"""

import re
import sys
from pathlib import Path

root = Path(sys.argv[1])
pages = [root / "README.md", *sorted(root.glob("docs/*.md"))]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.M | re.S)


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", prose(page), re.M)}


def broken_links():
    for page in pages:
        for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)",
                                       re.sub(r"`[^`]*`", "", prose(page))):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                yield f"{page.name} links to {path}#{anchor}, which is not there"


def missing_entries():
    header = (root / "include/h5reader.h").read_text(encoding="utf-8")
    tables = prose(root / "docs/statuses.md")
    statistics = re.search(r"\{([^}]*)\} h5reader_statistics;", header)[1]
    for name, number in re.findall(r"H5READER_ERROR_(\w+) = (\d+)", header):
        if f"| `{name}` | {number} |" not in tables:
            yield f"statuses.md lacks the status {name}"
    for name in re.findall(r"uint64_t (\w+);", statistics):
        if f"`{name}`" not in tables:
            yield f"statuses.md lacks the statistic {name}"
    for page in pages[1:]:
        if f"(docs/{page.name})" not in prose(pages[0]):
            yield f"README.md does not list {page.name}"


sys.exit("\n".join([*broken_links(), *missing_entries()]) or None)
