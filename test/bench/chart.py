"""Draws the headline loads as an SVG bar chart."""

from collections.abc import Mapping
from html import escape

from measure import OURS, Run

LEFT, BARS, WIDTH, BAR, ROW = 80, 400, 680, 14, 42
# These read on light and dark pages alike.
OUR_COLOUR, PEER_COLOUR, TEXT_COLOUR = "#1f77d0", "#9aa4ae", "#768390"


def draw(loads: Mapping[str, Mapping[str, Run]]) -> str:
    pairs = {
        name: [
            (OURS, runs[OURS].seconds),
            min(
                ((who, run.seconds) for who, run in runs.items() if who != OURS),
                key=lambda peer: peer[1],
            ),
        ]
        for name, runs in loads.items()
    }
    longest = max(seconds for pair in pairs.values() for _, seconds in pair)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{ROW * len(pairs) + 28}" '
        f'font-family="sans-serif" font-size="12" fill="{TEXT_COLOUR}">',
        f'<text x="{LEFT}" y="14">Seconds to load, beside the fastest peer; shorter is better</text>',
    ]
    for row, (name, pair) in enumerate(pairs.items()):
        top = 28 + row * ROW
        parts.append(
            f'<text x="{LEFT - 8}" y="{top + BAR + 5}" text-anchor="end">{escape(name)}</text>'
        )
        for who, seconds in pair:
            width = round(BARS * seconds / longest)
            colour = OUR_COLOUR if who == OURS else PEER_COLOUR
            parts += [
                f'<rect x="{LEFT}" y="{top}" width="{width}" height="{BAR}" fill="{colour}"/>',
                f'<text x="{LEFT + width + 6}" y="{top + BAR - 3}">{seconds:.2f} {escape(who)}</text>',
            ]
            top += BAR + 2
    return "\n".join([*parts, "</svg>", ""])
