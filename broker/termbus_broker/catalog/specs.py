"""The RunSpec of each run, for starting and rerunning it. It is stored apart from the Run, which has no `env`.

Scripts send the same environment again and again, so each distinct one is stored once. Secrets are taken out of it
first: they are stored with their run, and erased when that ends.
"""

import hashlib
import re
from fnmatch import translate
from functools import lru_cache
from typing import Any

from msgspec import Struct, structs

from termbus_broker.catalog.database import Database
from termbus_broker.catalog.spec_fields import join_spec, split_spec
from termbus_contracts import wire
from termbus_contracts.config import EnvRules
from termbus_contracts.runs import RunSpec

Env = dict[str, str | None]


class TaskCall(Struct, omit_defaults=True):
    """How a saved task was asked for, which is what planning it again takes.

    The caller's environment is stored as its difference from the run's, since the two are nearly the same.
    """

    name: str
    request: dict[str, Any] = {}
    """The fields of a RunTask, other than `env`. Empty if the release started the task."""
    added: list[str] = []
    """The names in the run's `env` that the task's files gave their values."""
    replaced: Env = {}
    """The caller's variables that the task's files changed or removed."""
    secrets: list[str] = []
    """The names that were left out of `replaced` because they are secrets."""


class StoredSpec(Struct):
    spec: RunSpec
    root: str | None
    """The workspace's folder, which must contain the run's cwd."""
    secrets: list[str] = []
    """The names in `env` whose values are erased when the run ends."""
    task: TaskCall | None = None
    needs_free_ports: list[int] = []


class _Row(StoredSpec, omit_defaults=True):
    later_fields: dict[str, Any] = {}


class SpecTable:
    def __init__(self, db: Database, rules: EnvRules) -> None:
        self._db = db
        self._newest: dict[int, StoredSpec] = {}
        self._newest_env: tuple[bytes, bytes] | None = None
        """The environment that was stored last, and its digest."""
        pattern = "|".join(map(translate, (*rules.deny, *rules.erase))) or "(?!)"
        self._is_secret = lru_cache(maxsize=4096)(re.compile(pattern).match)
        if db.get("secret_names") != (names := wire.pack([rules.deny, rules.erase])):
            self._apply_new_rules()
            db.set("secret_names", names)

    def insert(self, seq: int, stored: StoredSpec) -> None:
        self._newest, spec = {seq: stored}, stored.spec
        secrets = self.secrets_in(spec.env)
        env = spec.env.copy()
        for name in secrets:
            del env[name]
        digest = self._store_env(wire.pack(env))
        names = sorted({*stored.secrets, *secrets})
        released, later = split_spec(structs.replace(spec, env={}))
        task = stored.task and self._without_secrets(stored.task)
        body = wire.pack(_Row(released, stored.root, names, task, stored.needs_free_ports, later))
        self._db.write(
            "INSERT INTO orders VALUES (?, ?, ?, ?)", seq, body, digest, wire.pack(secrets) if secrets else None
        )

    def for_start(self, seq: int) -> StoredSpec | None:
        """Most runs start as soon as they are accepted, and their spec then need not be read back."""
        return self._newest.pop(seq, None) or self.find(seq)

    def find(self, seq: int) -> StoredSpec | None:
        query = "SELECT orders.body, envs.body, secrets FROM orders JOIN envs ON digest = env WHERE seq = ?"
        for body, env, secrets in self._db.read(query, seq):
            row = wire.unpack(body, _Row)
            spec = join_spec(row.spec, row.later_fields)
            spec.env = wire.unpack(env, Env) | (wire.unpack(secrets, Env) if secrets else {})
            return StoredSpec(spec, row.root, row.secrets, row.task, row.needs_free_ports)
        return None

    def erase_secrets(self, seq: int) -> None:
        if self._db.one("SELECT 1 FROM orders WHERE seq = ? AND secrets IS NOT NULL", seq):
            self._db.write("UPDATE orders SET secrets = NULL WHERE seq = ?", seq)
            self._db.erased_a_secret()

    def delete(self, seq: int) -> None:
        self.erase_secrets(seq)
        digest = self._db.one("SELECT env FROM orders WHERE seq = ?", seq)
        self._db.write("DELETE FROM orders WHERE seq = ?", seq)
        if not self._db.one("SELECT 1 FROM orders WHERE env = ?", digest):
            self._db.write("DELETE FROM envs WHERE digest = ?", digest)
            self._newest_env = None

    def secrets_in(self, env: Env) -> Env:
        return {name: env[name] for name in filter(self._is_secret, env) if env[name] is not None}

    def _store_env(self, body: bytes) -> bytes:
        """Gives its digest."""
        if self._newest_env is None or self._newest_env[0] != body:
            digest = hashlib.blake2b(body, digest_size=16).digest()
            self._db.write("INSERT OR IGNORE INTO envs VALUES (?, ?)", digest, body)
            self._newest_env = body, digest
        return self._newest_env[1]

    def _without_secrets(self, task: TaskCall) -> TaskCall:
        secrets = self.secrets_in(task.replaced)
        replaced = {name: value for name, value in task.replaced.items() if name not in secrets}
        return structs.replace(task, replaced=replaced, secrets=[*task.secrets, *secrets])

    def _apply_new_rules(self) -> None:
        """Store again the specs that hold what has only now become a secret, after an upgrade or a change of config."""
        for (digest,) in self._db.read("SELECT digest FROM envs"):
            if self.secrets_in(wire.unpack(self._db.one("SELECT body FROM envs WHERE digest = ?", digest), Env)):
                self._store_again("env = ?", digest)
        # Only a spec whose TaskCall has replaced variables has that key.
        for seq, body in self._db.read("SELECT seq, body FROM orders WHERE instr(body, ?)", wire.pack("replaced")):
            if (task := wire.unpack(body, _Row).task) and self.secrets_in(task.replaced):
                self._store_again("seq = ?", seq)

    def _store_again(self, condition: str, value: object) -> None:
        query = f"SELECT seq, ended_at FROM orders JOIN runs USING (seq) WHERE {condition}"
        for seq, ended_at in self._db.read(query, value):
            stored = self.find(seq)
            assert stored is not None
            self.delete(seq)
            self.insert(seq, stored)
            if ended_at is not None:
                self.erase_secrets(seq)
        self._db.erased_a_secret()
        self._db.commit()
