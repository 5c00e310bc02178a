"""The variables that keep a task on a PTY out of pagers and editors, when nobody is there to close them."""

import ntpath
from collections.abc import Mapping

# Each tool's own variable outranks both PAGER and the tool's config file, so each is set. Windows has no `cat`, but
# git and gh take that name for "no pager" and do not run it. Those with an empty value take that for "no pager".
_PAGERS = {
    **dict.fromkeys(("PAGER", "GIT_PAGER", "GH_PAGER", "GLAB_PAGER", "MANPAGER", "SYSTEMD_PAGER"), "cat"),
    **dict.fromkeys(("DELTA_PAGER", "JJ_PAGER", "NIX_PAGER", "PERLDOC_PAGER", "RI_PAGER"), "cat"),
    **dict.fromkeys(("AWS_PAGER", "BAT_PAGER", "PSQL_PAGER"), ""),
}
_GENERAL_EDITORS = ("VISUAL", "EDITOR")
_TOOL_EDITORS = (
    "GIT_EDITOR", "GIT_SEQUENCE_EDITOR", "GH_EDITOR", "HGEDITOR", "JJ_EDITOR", "KUBE_EDITOR", "PSQL_EDITOR",
    "SUDO_EDITOR", "SVN_EDITOR", "SYSTEMD_EDITOR",
)  # fmt: skip
# Scripts name these as the editor, to accept or rewrite a text with no person involved.
_BATCH_EDITORS = frozenset({":", "true", "false", "cat", "cp", "echo", "perl", "sed", "tee", "touch"})
# Git gives this to a shell. It fails, since an editor that succeeds would approve a text that nobody has read.
_GIT_EDITOR = "echo 'termbus: nobody is attached to this task, so it cannot open an editor' >&2; false"


def without_pagers_and_editors(inherited: Mapping[str, str], own: Mapping[str, str | None]) -> dict[str, str | None]:
    """The task's `own` variables, with those added that turn pagers and editors off. Its own values stay."""
    pagers = {name: own.get("PAGER") or off for name, off in _PAGERS.items()}
    interactive = {name for name in _GENERAL_EDITORS + _TOOL_EDITORS if not _is_batch(inherited.get(name, ""))}
    chosen = (own.get(name) or (None if name in interactive else inherited[name]) for name in _GENERAL_EDITORS)
    editor = next(filter(None, chosen), None)
    editors: dict[str, str | None] = {name: None for name in _TOOL_EDITORS if name in interactive & inherited.keys()}
    editors |= {name: editor or "false" for name in _GENERAL_EDITORS if name in interactive}
    git = _git_setting("core.editor", editor or _GIT_EDITOR, {**inherited, **own})
    return {**pagers, **editors, "GIT_MERGE_AUTOEDIT": "no", **own, **git}


def _is_batch(editor: str) -> bool:
    return any(ntpath.basename(program) in _BATCH_EDITORS for program in editor.split()[:1])


def _git_setting(key: str, value: str, env: Mapping[str, str | None]) -> dict[str, str]:
    """Outranks git's config files. Unlike GIT_EDITOR, it gives way to `git -c core.editor=true` in the task."""
    given = env.get("GIT_CONFIG_COUNT") or "0"
    count = int(given) if given.isdecimal() else 0
    if any(env.get(f"GIT_CONFIG_KEY_{number}") == key for number in range(min(count, len(env)))):
        return {}
    return {"GIT_CONFIG_COUNT": str(count + 1), f"GIT_CONFIG_KEY_{count}": key, f"GIT_CONFIG_VALUE_{count}": value}
