"""Reading config.toml."""

import tomllib

from termbus._internal.home import Home
from termbus_contracts import wire
from termbus_contracts.config import Config
from termbus_contracts.errors import TermbusError


def load_config(home: Home) -> Config:
    path = home.config_file
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return Config()
    except UnicodeDecodeError:
        raise TermbusError("INVALID", f"{path} is not UTF-8 text: save it as UTF-8") from None
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise TermbusError("INVALID", f"{path}: {error}") from None
    return wire.validate(table, Config, str(path))
