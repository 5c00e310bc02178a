from termbus_workercore.system.windows import shells
from termbus_workercore.system.windows.naming import candidates


def found(name, **env):
    return list(candidates(name, r"C:\work", env))


def test_each_folder_of_path_is_tried_with_each_suffix_of_pathext():
    files = found("npm", Path=r'C:\a;;"C:/b c"', PathExt=".EXE;.JS;.CMD")
    assert files == [r"C:\a\npm.exe", r"C:\a\npm.cmd", r"C:\b c\npm.exe", r"C:\b c\npm.cmd"]


def test_a_name_with_a_suffix_is_tried_as_it_is_first():
    assert found("npm.CMD", PATH=r"C:\a")[0] == r"C:\a\npm.CMD"


def test_the_current_folder_is_searched_only_if_the_name_says_so():
    assert found("git") == []
    assert found("./bin/git", PATHEXT=".EXE") == found(r"bin\git", PATHEXT=".EXE") == [r"C:\work\bin\git.exe"]


def test_the_default_shell_is_pwsh_then_powershell_then_cmd(monkeypatch):
    installed = {"powershell": "powershell.exe", "pwsh": "pwsh.exe"}
    monkeypatch.setattr(shells, "find_program", lambda name, cwd, env: installed.get(name))
    assert shells.user_shell({}) == ["pwsh.exe", "-NoLogo"]
    del installed["pwsh"]
    assert shells.user_shell({}) == ["powershell.exe", "-NoLogo"]
    installed.clear()
    assert shells.user_shell({}) == [shells.system_program("cmd.exe")]
