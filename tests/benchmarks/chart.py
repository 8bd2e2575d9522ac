"""The burst's figures as a bar chart in SVG."""

ROW, LABELS, BARS = 30, 190, 430


def chart(title, seconds):
    longest = max(seconds.values())
    rows = []
    for index, (name, value) in enumerate(sorted(seconds.items(), key=lambda pair: pair[1])):
        top, width = 46 + index * ROW, value / longest * BARS
        colour = "#4f5bd5" if name.startswith("Meanwhile") else "#a5abb8"
        rows += [
            f'<text x="{LABELS - 10}" y="{top + 15}" text-anchor="end">{name}</text>',
            f'<rect x="{LABELS}" y="{top}" width="{width:.0f}" height="20" rx="3" fill="{colour}"/>',
            f'<text x="{LABELS + width + 8:.0f}" y="{top + 15}">{value:.2f} s</text>',
        ]
    size = f'width="{LABELS + BARS + 80}" height="{56 + len(seconds) * ROW}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="14">',
            f'<rect {size} rx="8" fill="#fff"/>',
            f'<text x="16" y="27" font-weight="bold">{title}</text>',
            *rows,
            "</svg>\n",
        ]
    )
