import tomllib

from termbus_taskworker.taskfiles.toml_lines import TomlLines

DOCUMENT = '''\
top.dotted = 1.5  # [not.a.table]
text = """
[processes.fake]
x = "\\"""
""""
[ processes . "a.\\u0062" ]
argv = [
  "]", ['{', "#"], { inner = 1 }, {},  # shell = 1
]
ready = { command = ["a",
"b"], 'time out' = 1 }
when = 1979-05-27T07:32:00Z
[[list]]
item = 1
[processes]
web = { env = { A = "=" }, port = 1 }
'''


def test_keys_are_found_in_every_form_and_never_in_strings_or_comments():
    assert tomllib.loads(DOCUMENT)
    expected = {
        ("top", "dotted"): 1,
        ("processes", "a.b"): 6,
        ("processes", "a.b", "argv"): 7,
        ("processes", "a.b", "ready", "time out"): 11,
        ("processes", "a.b", "when"): 12,
        ("list", "item"): 14,
        ("processes", "web", "port"): 16,
        ("processes", "a.b", "shell"): 6,
        ("processes", "fake"): 6,
        ("nothing",): None,
    }
    assert {path: TomlLines(DOCUMENT).line(*path) for path in expected} == expected
