"""Markdown tables, and putting them into a page."""

import re


def rounded(value, digits=3):
    if value is None:
        return ""
    value = float(f"{value:.{digits}g}")
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def percent(value):
    return "" if value is None else f"{value:.1f}"


def table(header, rows):
    lines = ["| " + " | ".join(row) + " |" for row in [header, *rows]]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def filled(page, blocks):
    """The page with each block between its `<!-- name -->` and `<!-- end -->`."""

    def block(found):
        if found[1] not in blocks:
            return found[0]
        return f"<!-- {found[1]} -->\n\n{blocks[found[1]] or 'Not measured.'}\n\n<!-- end -->"

    return re.sub(r"<!-- (\w+) -->.*?<!-- end -->", block, page, flags=re.S)
