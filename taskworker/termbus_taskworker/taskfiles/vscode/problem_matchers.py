"""The output that says that a background task is ready: the `endsPattern` of its problem matchers."""

import re
from typing import Any

# What the matchers of VS Code and of the usual extensions wait for.
_WEBPACK = r"[Cc]ompiled (?:.*successfully|with .*(?:error|warning))|[Cc]ompil(?:ation|er) .*finished"
_NAMED = {
    "$tsc-watch": r"(?:Compilation complete|Found \d+ errors?)\. Watching for file changes\.",
    "$tsgo-watch": r"^build finished in ",
    "$esbuild-watch": r"\[watch\] build finished",
    **{f"${tool}-webpack-watch": _WEBPACK for tool in ("ts", "ts-checker", "ts-checker-eslint", "tslint")},
}
_ESCAPE = r"\\(?:c[A-Za-z]|k<\w+>|x[0-9A-Fa-f]{2}|u[0-9A-Fa-f]{4}|.)"
_TOKEN = re.compile(rf"{_ESCAPE}|\[(?:\\.|[^\]\\])*\]|\{{(?!\d+(?:,\d*)?\}})", re.DOTALL)
_IN_CLASS = re.compile(rf"{_ESCAPE}|\[", re.DOTALL)
_SAME_ESCAPES = frozenset("bBdDfnrsStvwW")


def ends_pattern(matchers: Any) -> str | None:
    """One pattern for the `regex` package, which matches where any of them does. `matchers` is as the file has it."""
    patterns = list(filter(None, map(_of_one, matchers if isinstance(matchers, list) else [matchers])))
    # (?| numbers the groups of each branch from 1, so that backreferences keep their meaning.
    return f"(?|{'|'.join(patterns)})" if len(patterns) > 1 else next(iter(patterns), None)


def _of_one(matcher: Any) -> str | None:
    if not isinstance(matcher, dict):
        return _NAMED.get(str(matcher))
    # `watching` and `watchedTaskEndsRegExp` are older spellings, which VS Code still reads.
    background = matcher.get("background") or matcher.get("watching")
    ends = background.get("endsPattern") if isinstance(background, dict) else matcher.get("watchedTaskEndsRegExp")
    ends = ends.get("regexp") if isinstance(ends, dict) else ends
    return _TOKEN.sub(_translated, ends) if ends and isinstance(ends, str) else _NAMED.get(str(matcher.get("base")))


def _translated(match: re.Match[str]) -> str:
    """A piece of a JavaScript pattern with no flags, where `regex` would read it another way."""
    token = match[0]
    if token in ("{", "["):
        return "\\" + token
    if token[0] == "[":
        return {"[]": "(?!)", "[^]": r"[\s\S]"}.get(token) or "[" + _IN_CLASS.sub(_translated, token[1:])
    if len(token) == len(r"\."):
        return token[1] if token[1].isalpha() and token[1] not in _SAME_ESCAPES else token
    return {"c": rf"\x{ord(token[2]) % 32:02x}", "k": f"(?P={token[3:-1]})"}.get(token[1], token)
