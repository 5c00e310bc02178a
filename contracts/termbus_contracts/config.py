"""The schema of config.toml, with every limit, and of connection.json."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from termbus_contracts.fields import EnvChanges, Label, NonEmptyText, OsText, VariableName

KIB = 1 << 10
MIB = 1 << 20
GIB = 1 << 30
BUS_PORTS = 5
"""Over tcp, the bus takes this many ports in a row."""

Positive = Annotated[int, Meta(ge=1)]
Bytes = Annotated[int, Meta(ge=4 * KIB)]


class Section(Struct, forbid_unknown_fields=True, frozen=True):
    """A table of the config."""


class Limits(Section, frozen=True):
    event_bytes: Annotated[int, Meta(ge=KIB, le=MIB)] = 256 * KIB
    request_bytes: Annotated[int, Meta(ge=64 * KIB, le=64 * MIB)] = 4 * MIB
    client_bytes: Annotated[int, Meta(ge=MIB)] = 64 * MIB
    input_bytes: Bytes = 8 * MIB
    backpressure_bytes: Annotated[int, Meta(ge=4 * MIB)] = 8 * MIB
    terminal_log_bytes: Bytes = 2 * MIB
    task_log_bytes: Bytes = 256 * MIB
    worker_log_bytes: Bytes = GIB
    scrollback_lines: Annotated[int, Meta(ge=0, le=100_000)] = 5000
    recording_bytes: Annotated[int, Meta(ge=64 * KIB)] = 64 * MIB
    record_bytes: Annotated[int, Meta(ge=KIB, le=MIB)] = 64 * KIB
    run_records_bytes: Bytes = 8 * MIB
    live_runs: Positive = 2000
    queued_runs: Positive = 100_000
    ended_runs: Positive = 100_000
    activity_entries: Positive = 200_000
    terminal_cells: Annotated[int, Meta(ge=80, le=10_000)] = 1000
    stack_processes: Positive = 200
    watched_files: Positive = 100_000
    pattern_seconds: Annotated[float, Meta(gt=0, le=60)] = 2.0
    changed_groups: Positive = 1000
    terminal_commands: Positive = 10_000
    pasted_file_bytes: Positive = 100 * MIB


class EnvRules(Section, frozen=True):
    deny: tuple[str, ...] = ("*_TOKEN", "*_SECRET", "*_SECRET_*", "*_PASSWORD", "*_API_KEY")
    """Patterns of names that runs do not inherit from a worker, and whose stored values are erased when a run ends."""
    erase: tuple[str, ...] = (
        "*PASSWORD", "*PASSWD", "*PASSPHRASE", "*_PASS", "*_PWD", "*TOKEN", "*SECRET", "SECRET_*", "API_KEY", "*APIKEY",
        "*_ACCESS_KEY", "*PRIVATE_KEY", "*ENCRYPTION_KEY", "*SIGNING_KEY", "*MASTER_KEY", "*_PAT", "*DATABASE_URL",
        "*_DSN", "*_CONNECTION_STRING", "AWS_BEARER_TOKEN_*", "AZURE_STORAGE_KEY", "BW_SESSION", "COMPOSER_AUTH",
        "DOCKER_AUTH_CONFIG", "GOOGLE_CREDENTIALS", "MONGODB_URI", "NPM_CONFIG__AUTH", "OP_SESSION_*", "REDIS_URL",
        "REDISCLI_AUTH", "SOPS_AGE_KEY", "SSHPASS", "TF_TOKEN_*",
    )  # fmt: skip
    """Patterns of more names whose stored values are erased. Unlike `deny`, this withholds nothing from a run."""
    login_timeout: Annotated[float, Meta(gt=0, le=20)] = 5.0
    """The seconds that the login shell gets to show its environment."""


class Rule(Section, frozen=True):
    """Regular expressions that tell a program's substate. The rule holds if either of them matches."""

    title: NonEmptyText | None = None
    screen: NonEmptyText | None = None


class Profile(Section, frozen=True):
    program: NonEmptyText
    args: list[OsText] = []
    env: EnvChanges = {}
    pass_env: list[VariableName] = []
    label: Label | None = None
    waiting: Rule | None = None
    working: Rule | None = None
    idle: Rule | None = None
    """The first of these three that holds is the substate of a run that has this program in its foreground."""

    @property
    def rules(self) -> list[tuple[str, Rule]]:
        """Each with its substate, in the order in which they are tried."""
        rules = (("waiting", self.waiting), ("working", self.working), ("idle", self.idle))
        return [(substate, rule) for substate, rule in rules if rule]


class NotifySettings(Section, frozen=True):
    on: list[Literal["waiting", "failed", "succeeded"]] = field(default_factory=lambda: ["waiting", "failed"])
    command: Annotated[list[OsText], Meta(min_length=1)] | None = None
    """The message is added as its last argument."""
    url: Annotated[str, Meta(pattern=r"^https?://")] | None = None
    """The message is the body of a POST."""
    timeout: Annotated[float, Meta(gt=0, le=600)] = 10.0
    """The seconds that each receiver gets for a message."""
    after_typing: Annotated[float, Meta(ge=0, le=86_400)] = 5.0
    """For this many seconds after its last input, someone counts as typing in a run."""
    per_minute: Positive = 30


class BusSettings(Section, frozen=True):
    """Each of these can also be set by a variable, such as TERMBUS_BUS_HOST, which wins."""

    transport: Literal["auto", "tcp"] = "auto"
    """`auto` is ipc, unless the platform has none or `host`, `listen` or `port` is set."""
    host: NonEmptyText | None = None
    """The broker's name or address, on a machine that does not run it."""
    listen: NonEmptyText | None = None
    """The address that the broker binds, for other machines to reach it."""
    port: Annotated[int, Meta(ge=1, le=65536 - BUS_PORTS)] | None = None
    """The first of the bus's ports."""
    keys: NonEmptyText | None = None
    """The folder of keys."""


class Config(Section, frozen=True):
    host: NonEmptyText = "127.0.0.1"
    port: Annotated[int, Meta(ge=0, le=65535)] = 7717
    allowed_hosts: list[str] = []
    allowed_origins: list[str] = []
    base_path: Annotated[str, Meta(pattern=r"^(/[A-Za-z0-9._~-]+)*/?$")] = ""
    shell: Annotated[list[NonEmptyText], Meta(min_length=1)] | NonEmptyText | None = None
    """What a terminal runs: a program, or an argv."""
    pass_env: list[VariableName] = []
    env: EnvRules = field(default_factory=EnvRules)
    groups: dict[Label, Positive] = {}
    profiles: dict[Label, Profile] = {}
    limits: Limits = field(default_factory=Limits)
    bus: BusSettings = field(default_factory=BusSettings)
    shell_integration: bool = True
    notify: NotifySettings = field(default_factory=NotifySettings)


class Curve(Struct):
    """What a socket needs in order to connect over tcp, in Z85."""

    server_key: str
    public_key: str
    secret_key: str


class Connection(Struct):
    """connection.json: how to reach a running termbus."""

    control: str
    publish: str
    subscribe: str
    url: str | None = None
    token: str | None = None
    curve: Curve | None = None
