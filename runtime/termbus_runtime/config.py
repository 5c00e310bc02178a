"""Reading config.toml, and the variables that override it."""

import os
import re
import tomllib
from collections.abc import Iterator

from msgspec import structs

from termbus._bus.home import Home
from termbus_contracts import wire
from termbus_contracts.config import BusSettings, Config
from termbus_contracts.errors import TermbusError
from termbus_runtime.patterns import pattern_fault


def load_config(home: Home) -> Config:
    config = _read_file(home)
    for name in BusSettings.__struct_fields__:
        if text := os.environ.get(variable := f"TERMBUS_BUS_{name.upper()}"):
            value = int(text) if name == "port" and text.isdecimal() else text
            bus = wire.validate(structs.asdict(config.bus) | {name: value}, BusSettings, variable)
            config = structs.replace(config, bus=bus)
    return config


def _read_file(home: Home) -> Config:
    path = home.config_file
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return Config()
    except UnicodeDecodeError:
        raise TermbusError("INVALID", f"{path} is not UTF-8 text: save it as UTF-8") from None
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise TermbusError("INVALID", f"{path}: {error}") from None
    config = wire.validate(table, Config, str(path))
    for key, fault in (*_faults_in_rules(config), *_faults_in_url(config.notify.url)):
        raise TermbusError("INVALID", f"{path}: `{key}` {fault}")
    return config


def _faults_in_rules(config: Config) -> Iterator[tuple[str, str]]:
    for name, profile in config.profiles.items():
        for substate, rule in profile.rules:
            patterns = {part: pattern for part, pattern in structs.asdict(rule).items() if pattern}
            if not patterns:
                yield f"profiles.{name}.{substate}", "needs a `title` or a `screen`"
            for part, pattern in patterns.items():
                if fault := pattern_fault(pattern):
                    yield f"profiles.{name}.{substate}.{part}", fault


def _faults_in_url(url: str | None) -> Iterator[tuple[str, str]]:
    if url:
        from urllib.parse import urlsplit

        try:
            if not urlsplit(url).hostname or urlsplit(url).port == 0 or not re.fullmatch(r"[!-~]+", url):
                yield "notify.url", "is not a URL: it needs a host, and %-escapes for spaces and what is not ASCII"
        except ValueError as error:
            yield "notify.url", f"is not a URL: {error}"
