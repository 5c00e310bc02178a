import pytest

from termbus_taskworker.taskfiles.env_file import read_env_file

# What the dotenvs of Ruby, Compose and Node (with dotenv-expand) all give.
AGREED = {
    "A=$B/x.$OUTER-$NONE": "b/x.o-",
    'A="$B\n${B}$Bx"': "b\nb",
    'A={"a":"$B"}': '{"a":"b"}',
    "A=$ a$": "$ a$",
    r'A="\$B \${OUTER} 5\$"': "$B ${OUTER} 5$",
    r"A='\\server\share'": r"\\server\share",
    "A: http://x:1/?a=$B # why": "http://x:1/?a=b",
    "export A:\t'b c'": "b c",
    'A="one\nC: two\nD=`three`"': "one\nC: two\nD=`three`",
}
DISPUTED = {
    "A=$2a$10$abc": "$2a$10$abc",
    "A=a$$b": "a$$b",
    "A='$B ${B}'": "$B ${B}",
    r"A=\$B": r"\$B",
    "A=$B#c": "$B#c",
    "A=${NONE:-d}/$B": "d/$B",
    "A=$(echo $B)": "$(echo $B)",
    r'A="a\t\"$B\""': 'a\t"$B"',
    r"A='it\'s \\'": "it's \\",
}
BACKTICKS = {
    "A=`two words # and more`": "two words # and more",
    'A = `it\'s "a\\n" ${B}` # why': 'it\'s "a\\n" b',
    "A=`one\ntwo`": "one\ntwo",
    "A=``": "",
    "A=`date`.log": "`date`.log",
    "A=`open": "`open",
}


@pytest.mark.parametrize(("written", "value"), (AGREED | DISPUTED | BACKTICKS).items())
def test_a_value_is_read_as_the_docs_say(tmp_path, written, value):
    (tmp_path / ".env").write_text(f"B=b\n{written}\nZ=z\n")
    assert read_env_file(tmp_path, ".env", {"OUTER": "o"}) == {"B": "b", "A": value, "Z": "z"}


def test_a_procfiles_env_takes_backticks_and_fills_in_nothing(project):
    project.write("Procfile", 'web: echo "$A"')
    project.write(".env", "A=`$HOME # ${HOME}`")
    assert project.printed("web") == "$HOME # ${HOME}\n"
