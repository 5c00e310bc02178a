"""The page's terminal colours. The worker answers a program's colour queries from the same table."""

from typing import Literal

from msgspec import Struct

ThemeName = Literal["dark", "light"]


class Theme(Struct, frozen=True):
    """Colours as #rrggbb. `ansi` holds the eight normal colours, then the eight bright ones."""

    foreground: str
    background: str
    cursor: str
    ansi: tuple[str, ...]


THEMES: dict[ThemeName, Theme] = {
    "dark": Theme(
        foreground="#d7dae0",
        background="#14161a",
        cursor="#d7dae0",
        ansi=(
            *("#2b2f37", "#ef7a80", "#8fc97a", "#e3c078", "#6fb1f2", "#c996e6", "#5fc3cc", "#c3c8d1"),
            *("#7d8594", "#ff9a9e", "#aadf96", "#f3d698", "#96c8ff", "#ddb3f5", "#86dbe2", "#f4f6fa"),
        ),
    ),
    "light": Theme(
        foreground="#24282f",
        background="#fcfcfd",
        cursor="#24282f",
        ansi=(
            *("#24282f", "#bd2c36", "#27722b", "#835c00", "#1a5fc0", "#8439b5", "#0d6f7b", "#69707c"),
            *("#565d69", "#d23640", "#2d8032", "#936800", "#246ed6", "#9646c9", "#107d8a", "#868d99"),
        ),
    ),
}
