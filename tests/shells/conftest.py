import shutil

import pytest

import termbus

RC_FILES = {
    "bash": ".bashrc",
    "zsh": ".zshrc",
    "fish": ".config/fish/config.fish",
    "pwsh": ".config/powershell/profile.ps1",
}
QUIET = {"fish": "set fish_greeting\n", "zsh": "PS1='$ '\n", "bash": "PS1='$ '\n", "pwsh": ""}


@pytest.fixture
def client(stack):
    with termbus.Client(stack.home) as client:
        yield client


@pytest.fixture
def open_shell(stack, client, tmp_path):
    """Opens bash, zsh, fish, pwsh or an older one such as fish-3, with this text in the user's start-up file."""

    def open_shell(program, *options, rc="", **fields):
        name = program.partition("-")[0]
        path = stack.user_home / RC_FILES[name]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(QUIET[name] + rc + "\n")
        # fish would otherwise start to make completions from every manual page, in a process that outlives it.
        (stack.user_home / ".local/share/fish/generated_completions").mkdir(parents=True, exist_ok=True)
        (stack.user_home / ".cache/fish/generated_completions").mkdir(parents=True, exist_ok=True)
        found = shutil.which(program)
        assert found, f"{program} is missing: scripts/test installs it"
        (link := tmp_path / program / name).parent.mkdir(exist_ok=True)
        if not link.exists():
            link.symlink_to(found)
        env = {"LC_ALL": "C.UTF-8", "POWERSHELL_TELEMETRY_OPTOUT": "1", "POWERSHELL_UPDATECHECK": "Off"}
        env["DOTNET_SYSTEM_GLOBALIZATION_INVARIANT"] = "1"
        return client.terminal(
            [link, *options], cwd=stack.root, worker_env=True, env=env | fields.pop("env", {}), **fields
        )

    return open_shell
