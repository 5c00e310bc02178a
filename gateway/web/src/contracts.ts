// Written by scripts/generate-contracts from contracts/. Do not edit.

export type Base64 = string;

export interface Capabilities {
  bounding?: number | null;
  inheritable?: number | null;
  ambient?: number | null;
  securebits?: number | null;
}

export interface Caller {
  machine: string;
  confinement?: Record<string, string>;
  descriptor_socket?: string | null;
}

export interface RunSpec {
  argv?: string[];
  shell?: string | null;
  profile?: string | null;
  kind?: "task" | "terminal";
  pty?: boolean | null;
  id?: string | null;
  name?: string | null;
  workspace?: string | null;
  cwd?: string | null;
  env?: Record<string, string | null>;
  clear_env?: boolean;
  path?: string[];
  pass_env?: string[];
  cols?: number;
  rows?: number;
  theme?: "dark" | "light";
  stdin?: "none" | "pipe";
  backpressure?: boolean;
  group?: string | null;
  if_busy?: "queue" | "refuse";
  after?: string[];
  timeout?: number | null;
  stop_signals?: ("SIGABRT" | "SIGALRM" | "SIGCONT" | "SIGHUP" | "SIGINT" | "SIGKILL" | "SIGPIPE" | "SIGQUIT" | "SIGSTOP" | "SIGTERM" | "SIGTSTP" | "SIGUSR1" | "SIGUSR2" | "SIGWINCH")[];
  grace?: number;
  on_stop?: string[] | string | null;
  fail_on?: string[];
  recording?: boolean;
  records_from_output?: boolean;
  detached?: boolean;
  elevate?: boolean;
  worker?: string | null;
  stderr?: "separate" | "stdout";
  tty_socket?: string | null;
  tty_stdin?: boolean;
  priority?: number;
  retries?: number;
  origin?: string | null;
  umask?: number | string | null;
  rlimits?: Record<string, number | "unlimited" | (number | "unlimited")[]> | null;
  nice?: number | null;
  ionice?: string | null;
  cpu_affinity?: "all" | number[] | null;
  scheduler?: string | null;
  uclamp?: number[] | null;
  memory_policy?: string | null;
  oom_score_adj?: number | null;
  ignored_signals?: ("SIGABRT" | "SIGALRM" | "SIGBUS" | "SIGCHLD" | "SIGCONT" | "SIGEMT" | "SIGFPE" | "SIGHUP" | "SIGILL" | "SIGINFO" | "SIGINT" | "SIGIO" | "SIGPIPE" | "SIGPROF" | "SIGPWR" | "SIGQUIT" | "SIGSEGV" | "SIGSTKFLT" | "SIGSYS" | "SIGTERM" | "SIGTRAP" | "SIGTSTP" | "SIGTTIN" | "SIGTTOU" | "SIGURG" | "SIGUSR1" | "SIGUSR2" | "SIGVTALRM" | "SIGWINCH" | "SIGXCPU" | "SIGXFSZ" | number)[] | null;
  blocked_signals?: ("SIGABRT" | "SIGALRM" | "SIGBUS" | "SIGCHLD" | "SIGCONT" | "SIGEMT" | "SIGFPE" | "SIGHUP" | "SIGILL" | "SIGINFO" | "SIGINT" | "SIGIO" | "SIGPIPE" | "SIGPROF" | "SIGPWR" | "SIGQUIT" | "SIGSEGV" | "SIGSTKFLT" | "SIGSYS" | "SIGTERM" | "SIGTRAP" | "SIGTSTP" | "SIGTTIN" | "SIGTTOU" | "SIGURG" | "SIGUSR1" | "SIGUSR2" | "SIGVTALRM" | "SIGWINCH" | "SIGXCPU" | "SIGXFSZ" | number)[] | null;
  personality?: number | null;
  no_new_privs?: boolean | null;
  capabilities?: Capabilities | null;
  timer_slack_ns?: number | null;
  coredump_filter?: number | null;
  thp_disable?: boolean | null;
  caller?: Caller | null;
}

export interface Get {
  id: string;
}

export interface Find {
  target: string;
  cwd?: string | null;
}

export interface FindOrRun {
  spec: RunSpec;
  cwd?: string | null;
}

export interface Wait {
  id: string;
  timeout?: number | null;
  until?: "ended" | "idle" | "waiting";
}

export interface WaitAny {
  ids: string[];
  timeout?: number | null;
  until?: "ended" | "idle" | "waiting";
}

export interface MarkSeen {
  id: string;
  count?: number | null;
}

export interface Stop {
  id: string;
  first_signal?: "SIGABRT" | "SIGALRM" | "SIGCONT" | "SIGHUP" | "SIGINT" | "SIGKILL" | "SIGPIPE" | "SIGQUIT" | "SIGSTOP" | "SIGTERM" | "SIGTSTP" | "SIGUSR1" | "SIGUSR2" | "SIGWINCH" | null;
}

export interface Rerun {
  id: string;
  env?: Record<string, string | null>;
  cols?: number | null;
  rows?: number | null;
  caller_env?: Record<string, string>;
  after?: string[];
  inputs?: Record<string, string>;
  reuse?: boolean;
}

export interface Remove {
  id: string;
  force?: boolean;
}

export interface Rename {
  id: string;
  name: string;
}

export interface ListRuns {
  status?: ("failed" | "lost" | "queued" | "running" | "skipped" | "stopped" | "succeeded")[];
  kind?: "task" | "terminal" | null;
  workspace?: string | null;
  group?: string | null;
  id_prefix?: string | null;
  search?: string | null;
  limit?: number;
  cursor?: string | null;
  parent?: string | null;
  named?: boolean;
  stack?: string | null;
  substate?: "idle" | "waiting" | "working" | null;
}

export interface ListActivity {
  after?: number | null;
  before?: number | null;
  limit?: number;
}

export type GetStatus = Record<string, never>;

export interface ForgetWorker {
  name: string;
}

export type Shutdown = Record<string, never>;

export interface Exec {
  id: string;
  line: string;
  wait?: number | null;
  limit?: number;
  pace?: boolean;
}

export interface GetCommand {
  id: string;
  number: number;
  wait?: number | null;
  limit?: number;
  ack?: number | null;
}

export interface ListCommands {
  id: string;
  since?: number;
  limit?: number;
}

export interface PutFile {
  id: string;
  upload: string;
  name: string;
  size: number;
  offset?: number;
  data?: Base64;
}

export type ListGroups = Record<string, never>;

export interface GetGroup {
  name: string;
}

export interface UpdateGroup {
  name: string;
  limit?: number | null;
  paused?: boolean | null;
  reset?: boolean;
}

export interface Read {
  id: string;
  offset?: number;
  limit?: number;
  times?: boolean;
  since_time?: number | null;
}

export interface GetSnapshot {
  id: string;
}

export interface GetScreen {
  id: string;
  history?: number;
  join?: boolean;
}

export interface GetPreview {
  id: string;
}

export interface Tail {
  id: string;
  since?: number;
  lines?: number;
}

export interface Expect {
  id: string;
  text?: string | null;
  idle?: number | null;
  since?: number | null;
  timeout?: number;
  regex?: string | null;
}

export interface ListRecords {
  id: string;
  since?: number;
  limit?: number;
}

export interface GetRecording {
  id: string;
  cursor?: string | null;
}

export interface Grep {
  pattern: string;
  ids?: string[];
  fixed?: boolean;
  ignore_case?: boolean;
  since_time?: number | null;
  max_per_run?: number | null;
  cursor?: string | null;
}

export interface Input {
  id: string;
  data?: Base64;
  keys?: string[];
  writer?: string | null;
  seq?: number | null;
  viewer?: string | null;
  timeout?: number;
  paste?: boolean;
}

export interface Notify {
  id: string;
  text?: string;
}

export interface CloseStdin {
  id: string;
}

export interface SendSignal {
  id: string;
  signal: "SIGABRT" | "SIGALRM" | "SIGCONT" | "SIGHUP" | "SIGINT" | "SIGKILL" | "SIGPIPE" | "SIGQUIT" | "SIGSTOP" | "SIGTERM" | "SIGTSTP" | "SIGUSR1" | "SIGUSR2" | "SIGWINCH";
}

export interface Resize {
  id: string;
  cols: number;
  rows: number;
  viewer?: string | null;
  theme?: "dark" | "light" | null;
}

export interface Hold {
  id: string;
  viewer: string;
  ack?: number;
  lease?: number;
}

export interface Release {
  id: string;
  viewer: string;
}

export interface GetUsage {
  ids: string[];
}

export interface Kill {
  name: string;
  everywhere?: boolean;
  list_only?: boolean;
}

export interface StackUp {
  workspace?: string | null;
  cwd?: string | null;
  search_up?: boolean;
  names?: string[];
  env?: Record<string, string | null>;
  clear_env?: boolean;
  cols?: number;
  rows?: number;
  auto_ports?: boolean;
  reuse_last?: boolean;
  persist?: boolean;
  wait?: boolean;
  origin?: string | null;
  umask?: number | string | null;
  rlimits?: Record<string, number | "unlimited" | (number | "unlimited")[]> | null;
  nice?: number | null;
  ionice?: string | null;
  cpu_affinity?: "all" | number[] | null;
  scheduler?: string | null;
  uclamp?: number[] | null;
  memory_policy?: string | null;
  oom_score_adj?: number | null;
  ignored_signals?: ("SIGABRT" | "SIGALRM" | "SIGBUS" | "SIGCHLD" | "SIGCONT" | "SIGEMT" | "SIGFPE" | "SIGHUP" | "SIGILL" | "SIGINFO" | "SIGINT" | "SIGIO" | "SIGPIPE" | "SIGPROF" | "SIGPWR" | "SIGQUIT" | "SIGSEGV" | "SIGSTKFLT" | "SIGSYS" | "SIGTERM" | "SIGTRAP" | "SIGTSTP" | "SIGTTIN" | "SIGTTOU" | "SIGURG" | "SIGUSR1" | "SIGUSR2" | "SIGVTALRM" | "SIGWINCH" | "SIGXCPU" | "SIGXFSZ" | number)[] | null;
  blocked_signals?: ("SIGABRT" | "SIGALRM" | "SIGBUS" | "SIGCHLD" | "SIGCONT" | "SIGEMT" | "SIGFPE" | "SIGHUP" | "SIGILL" | "SIGINFO" | "SIGINT" | "SIGIO" | "SIGPIPE" | "SIGPROF" | "SIGPWR" | "SIGQUIT" | "SIGSEGV" | "SIGSTKFLT" | "SIGSYS" | "SIGTERM" | "SIGTRAP" | "SIGTSTP" | "SIGTTIN" | "SIGTTOU" | "SIGURG" | "SIGUSR1" | "SIGUSR2" | "SIGVTALRM" | "SIGWINCH" | "SIGXCPU" | "SIGXFSZ" | number)[] | null;
  personality?: number | null;
  no_new_privs?: boolean | null;
  capabilities?: Capabilities | null;
  timer_slack_ns?: number | null;
  coredump_filter?: number | null;
  thp_disable?: boolean | null;
  caller?: Caller | null;
}

export interface StackDown {
  workspace?: string | null;
  cwd?: string | null;
  search_up?: boolean;
  names?: string[];
  keep_dependants?: boolean;
}

export interface StackRestart {
  workspace?: string | null;
  cwd?: string | null;
  search_up?: boolean;
  names: string[];
  wait?: boolean;
}

export interface GetStack {
  workspace?: string | null;
  cwd?: string | null;
  search_up?: boolean;
}

export type ListStacks = Record<string, never>;

export type ListProfiles = Record<string, never>;

export interface ListTasks {
  search_up?: boolean;
  runs?: boolean;
  workspace?: string | null;
  cwd?: string | null;
}

export interface TaskDefinition {
  argv?: string[];
  shell?: string | null;
  profile?: string | null;
  kind?: "task" | "terminal";
  pty?: boolean | null;
  id?: string | null;
  name?: string | null;
  workspace?: string | null;
  cwd?: string | null;
  env?: Record<string, string | null>;
  clear_env?: boolean;
  path?: string[];
  pass_env?: string[];
  cols?: number;
  rows?: number;
  theme?: "dark" | "light";
  stdin?: "none" | "pipe";
  backpressure?: boolean;
  group?: string | null;
  if_busy?: "queue" | "refuse";
  after?: string[];
  timeout?: number | null;
  stop_signals?: ("SIGABRT" | "SIGALRM" | "SIGCONT" | "SIGHUP" | "SIGINT" | "SIGKILL" | "SIGPIPE" | "SIGQUIT" | "SIGSTOP" | "SIGTERM" | "SIGTSTP" | "SIGUSR1" | "SIGUSR2" | "SIGWINCH")[];
  grace?: number;
  on_stop?: string[] | string | null;
  fail_on?: string[];
  recording?: boolean;
  records_from_output?: boolean;
  detached?: boolean;
  elevate?: boolean;
  worker?: string | null;
  stderr?: "separate" | "stdout";
  tty_socket?: string | null;
  tty_stdin?: boolean;
  priority?: number;
  retries?: number;
  origin?: string | null;
  umask?: number | string | null;
  rlimits?: Record<string, number | "unlimited" | (number | "unlimited")[]> | null;
  nice?: number | null;
  ionice?: string | null;
  cpu_affinity?: "all" | number[] | null;
  scheduler?: string | null;
  uclamp?: number[] | null;
  memory_policy?: string | null;
  oom_score_adj?: number | null;
  ignored_signals?: ("SIGABRT" | "SIGALRM" | "SIGBUS" | "SIGCHLD" | "SIGCONT" | "SIGEMT" | "SIGFPE" | "SIGHUP" | "SIGILL" | "SIGINFO" | "SIGINT" | "SIGIO" | "SIGPIPE" | "SIGPROF" | "SIGPWR" | "SIGQUIT" | "SIGSEGV" | "SIGSTKFLT" | "SIGSYS" | "SIGTERM" | "SIGTRAP" | "SIGTSTP" | "SIGTTIN" | "SIGTTOU" | "SIGURG" | "SIGUSR1" | "SIGUSR2" | "SIGVTALRM" | "SIGWINCH" | "SIGXCPU" | "SIGXFSZ" | number)[] | null;
  blocked_signals?: ("SIGABRT" | "SIGALRM" | "SIGBUS" | "SIGCHLD" | "SIGCONT" | "SIGEMT" | "SIGFPE" | "SIGHUP" | "SIGILL" | "SIGINFO" | "SIGINT" | "SIGIO" | "SIGPIPE" | "SIGPROF" | "SIGPWR" | "SIGQUIT" | "SIGSEGV" | "SIGSTKFLT" | "SIGSYS" | "SIGTERM" | "SIGTRAP" | "SIGTSTP" | "SIGTTIN" | "SIGTTOU" | "SIGURG" | "SIGUSR1" | "SIGUSR2" | "SIGVTALRM" | "SIGWINCH" | "SIGXCPU" | "SIGXFSZ" | number)[] | null;
  personality?: number | null;
  no_new_privs?: boolean | null;
  capabilities?: Capabilities | null;
  timer_slack_ns?: number | null;
  coredump_filter?: number | null;
  thp_disable?: boolean | null;
  caller?: Caller | null;
  needs?: string[];
  env_file?: string[] | string | null;
  dry_run?: string[] | string | null;
}

export interface SaveTask {
  workspace?: string | null;
  cwd?: string | null;
  name: string;
  task: TaskDefinition;
  replace?: boolean;
  merge?: boolean;
  unset?: string[];
}

export interface GetTask {
  workspace?: string | null;
  cwd?: string | null;
  name: string;
  search_up?: boolean;
}

export interface DeleteTask {
  workspace?: string | null;
  cwd?: string | null;
  name: string;
}

export interface RunTask {
  workspace?: string | null;
  cwd?: string | null;
  name: string;
  env?: Record<string, string | null>;
  clear_env?: boolean;
  cols?: number;
  rows?: number;
  args?: string[];
  inputs?: Record<string, string>;
  pty?: boolean;
  search_up?: boolean;
  attached?: boolean;
  stdin?: "none" | "pipe";
  backpressure?: boolean;
  step_backpressure?: boolean;
  stderr?: "separate" | "stdout";
  tty_socket?: string | null;
  tty_stdin?: boolean;
  origin?: string | null;
  reuse?: boolean;
  umask?: number | string | null;
  rlimits?: Record<string, number | "unlimited" | (number | "unlimited")[]> | null;
  nice?: number | null;
  ionice?: string | null;
  cpu_affinity?: "all" | number[] | null;
  scheduler?: string | null;
  uclamp?: number[] | null;
  memory_policy?: string | null;
  oom_score_adj?: number | null;
  ignored_signals?: ("SIGABRT" | "SIGALRM" | "SIGBUS" | "SIGCHLD" | "SIGCONT" | "SIGEMT" | "SIGFPE" | "SIGHUP" | "SIGILL" | "SIGINFO" | "SIGINT" | "SIGIO" | "SIGPIPE" | "SIGPROF" | "SIGPWR" | "SIGQUIT" | "SIGSEGV" | "SIGSTKFLT" | "SIGSYS" | "SIGTERM" | "SIGTRAP" | "SIGTSTP" | "SIGTTIN" | "SIGTTOU" | "SIGURG" | "SIGUSR1" | "SIGUSR2" | "SIGVTALRM" | "SIGWINCH" | "SIGXCPU" | "SIGXFSZ" | number)[] | null;
  blocked_signals?: ("SIGABRT" | "SIGALRM" | "SIGBUS" | "SIGCHLD" | "SIGCONT" | "SIGEMT" | "SIGFPE" | "SIGHUP" | "SIGILL" | "SIGINFO" | "SIGINT" | "SIGIO" | "SIGPIPE" | "SIGPROF" | "SIGPWR" | "SIGQUIT" | "SIGSEGV" | "SIGSTKFLT" | "SIGSYS" | "SIGTERM" | "SIGTRAP" | "SIGTSTP" | "SIGTTIN" | "SIGTTOU" | "SIGURG" | "SIGUSR1" | "SIGUSR2" | "SIGVTALRM" | "SIGWINCH" | "SIGXCPU" | "SIGXFSZ" | number)[] | null;
  personality?: number | null;
  no_new_privs?: boolean | null;
  capabilities?: Capabilities | null;
  timer_slack_ns?: number | null;
  coredump_filter?: number | null;
  thp_disable?: boolean | null;
  caller?: Caller | null;
}

export interface DryRun {
  workspace?: string | null;
  cwd?: string | null;
  name?: string | null;
  spec?: RunSpec | null;
  env?: Record<string, string | null>;
  clear_env?: boolean;
  args?: string[];
  inputs?: Record<string, string>;
  search_up?: boolean;
  plain?: boolean;
  umask?: number | string | null;
  rlimits?: Record<string, number | "unlimited" | (number | "unlimited")[]> | null;
  nice?: number | null;
  ionice?: string | null;
  cpu_affinity?: "all" | number[] | null;
  scheduler?: string | null;
  uclamp?: number[] | null;
  memory_policy?: string | null;
  oom_score_adj?: number | null;
  ignored_signals?: ("SIGABRT" | "SIGALRM" | "SIGBUS" | "SIGCHLD" | "SIGCONT" | "SIGEMT" | "SIGFPE" | "SIGHUP" | "SIGILL" | "SIGINFO" | "SIGINT" | "SIGIO" | "SIGPIPE" | "SIGPROF" | "SIGPWR" | "SIGQUIT" | "SIGSEGV" | "SIGSTKFLT" | "SIGSYS" | "SIGTERM" | "SIGTRAP" | "SIGTSTP" | "SIGTTIN" | "SIGTTOU" | "SIGURG" | "SIGUSR1" | "SIGUSR2" | "SIGVTALRM" | "SIGWINCH" | "SIGXCPU" | "SIGXFSZ" | number)[] | null;
  blocked_signals?: ("SIGABRT" | "SIGALRM" | "SIGBUS" | "SIGCHLD" | "SIGCONT" | "SIGEMT" | "SIGFPE" | "SIGHUP" | "SIGILL" | "SIGINFO" | "SIGINT" | "SIGIO" | "SIGPIPE" | "SIGPROF" | "SIGPWR" | "SIGQUIT" | "SIGSEGV" | "SIGSTKFLT" | "SIGSYS" | "SIGTERM" | "SIGTRAP" | "SIGTSTP" | "SIGTTIN" | "SIGTTOU" | "SIGURG" | "SIGUSR1" | "SIGUSR2" | "SIGVTALRM" | "SIGWINCH" | "SIGXCPU" | "SIGXFSZ" | number)[] | null;
  personality?: number | null;
  no_new_privs?: boolean | null;
  capabilities?: Capabilities | null;
  timer_slack_ns?: number | null;
  coredump_filter?: number | null;
  thp_disable?: boolean | null;
  caller?: Caller | null;
}

export interface AddWorkspace {
  root: string;
  id?: string | null;
  process?: RunSpec | null;
  default?: boolean;
  name?: string | null;
}

export type ListWorkspaces = Record<string, never>;

export interface GetWorkspace {
  id: string;
}

export interface UpdateWorkspace {
  id: string;
  process?: RunSpec | null;
  default?: boolean;
  name?: string | null;
}

export interface RemoveWorkspace {
  id: string;
}

export interface GetProcess {
  id: string;
}

export interface StartProcess {
  id: string;
}

export interface StopProcess {
  id: string;
}

export interface RestartProcess {
  id: string;
}

export interface Attention {
  cause: string;
  text: string;
  count: number;
  at: number;
  seen: boolean;
}

export interface Run {
  id: string;
  name: string;
  kind: string;
  pty: boolean;
  argv: string[];
  cwd: string | null;
  workspace: string | null;
  group: string | null;
  status: string;
  exit_code: number | null;
  signal: string | null;
  reason: string | null;
  message: string | null;
  pid: number | null;
  worker: string | null;
  cols: number | null;
  rows: number | null;
  title: string | null;
  end_offset: number;
  incomplete: boolean;
  created_at: number;
  started_at: number | null;
  ended_at: number | null;
  profile: string | null;
  task: string | null;
  after: string[];
  detached: boolean;
  takes_input: boolean;
  size_offset: number;
  current_dir: string | null;
  withheld: string[];
  warnings: string[];
  attention: Attention | null;
  record_count: number;
  progress: Record<string, unknown> | null;
  result: Record<string, unknown> | null;
  revision: number;
  removed: boolean;
  parent: string | null;
  failed_step: string | null;
  blocked_by: string[];
  substate: string | null;
  stack: string | null;
  process: string | null;
  priority: number;
  retries: number;
  attempt: number;
  retry_at: number | null;
  last_failure: string | null;
  substate_since: number | null;
  foreground: string | null;
  origin: string | null;
  task_id: string | null;
  stopping: boolean;
  restarted_as: string | null;
}

export interface RunPage {
  runs: Run[];
  cursor: string | null;
}

export interface Activity {
  seq: number;
  type: string;
  at: number;
  id: string | null;
  name: string | null;
  kind: string | null;
  workspace: string | null;
  status: string | null;
  exit_code: number | null;
  signal: string | null;
  reason: string | null;
  message: string | null;
}

export interface ActivityPage {
  entries: Activity[];
  more: boolean;
}

export interface WorkerStatus {
  name: string;
  kind: string;
  reachable: boolean;
  runs: number;
}

export interface BusStatus {
  version: string;
  running: number;
  queued: number;
  workers: WorkerStatus[];
  problems: string[];
  features: string[];
}

export interface RunList {
  runs: Run[];
}

export type Done = Record<string, never>;

export interface Command {
  number: number;
  line: string;
  cwd: string;
  status: string;
  exit_code: number | null;
  started_at: number;
  ended_at: number | null;
  start_offset: number;
  end_offset: number | null;
}

export interface CommandOutput {
  command: Command;
  output: string;
  truncated: boolean;
}

export interface CommandList {
  commands: Command[];
}

export interface StoredFile {
  path: string | null;
  quoted: string | null;
}

export interface Group {
  name: string;
  limit: number;
  overridden: boolean;
  paused: boolean;
  running: number;
  queued: number;
}

export interface GroupList {
  groups: Group[];
}

export interface Chunk {
  offset: number;
  stream: string;
  data: Base64;
  plain: boolean;
  time: number | null;
}

export interface Output {
  offset: number;
  next: number;
  end: number;
  truncated: boolean;
  chunks: Chunk[];
}

export interface Snapshot {
  offset: number;
  cols: number;
  rows: number;
  data: Base64;
}

export interface Cursor {
  x: number;
  y: number;
}

export interface ScreenText {
  text: string;
  cursor: Cursor;
  cols: number;
  rows: number;
  offset: number;
  alternate: boolean;
}

export interface Preview {
  lines: string[];
}

export interface TimedLine {
  time: number;
  text: string;
}

export interface LastLines {
  lines: TimedLine[];
  unfinished: TimedLine | null;
  next: number;
  skipped: boolean;
}

export interface Seen {
  offset: number;
  match: string | null;
  groups: (string | null)[] | null;
}

export interface RecordPage {
  records: Record<string, unknown>[];
  next: number;
  end: number;
}

export interface RecordingPart {
  data: Base64;
  cursor: string | null;
}

export interface MatchedLine {
  id: string;
  name: string;
  stream: string;
  offset: number;
  time: number;
  text: string;
  truncated: boolean;
}

export interface Unsearched {
  ids: string[];
  message: string;
}

export interface GrepPage {
  matches: MatchedLine[];
  unsearched: Unsearched[];
  cursor: string | null;
}

export interface Typed {
  offset: number;
}

export interface Held {
  window: number;
}

export interface RunUsage {
  id: string;
  cpu_percent: number;
  memory: number;
  programs: string[];
}

export interface UsageList {
  usage: RunUsage[];
  unknown: string[];
}

export interface NamedProcess {
  pid: number;
  name: string;
  run: string | null;
  error: string | null;
}

export interface ProcessList {
  processes: NamedProcess[];
}

export interface ProcessInfo {
  name: string;
  state: string;
  run: string | null;
  restarts: number;
  port: number | null;
  message: string | null;
}

export interface StackChange {
  root: string;
  processes: ProcessInfo[];
  tasks: ProcessInfo[];
  up: boolean;
  persist: boolean;
  warnings: string[];
  started: string[];
  not_ready: string[];
}

export interface StackStatus {
  root: string;
  processes: ProcessInfo[];
  tasks: ProcessInfo[];
  up: boolean;
  persist: boolean;
  warnings: string[];
}

export interface StackList {
  stacks: StackStatus[];
}

export interface ProfileInfo {
  name: string;
  label: string;
  argv: string[];
  default: boolean;
}

export interface ProfileList {
  profiles: ProfileInfo[];
}

export interface TaskInput {
  name: string;
  description: string;
  default: string | null;
  options: string[];
  password: boolean;
}

export interface TaskInfo {
  name: string;
  source: string;
  command: string;
  needs: string[];
  has_dry_run: boolean;
  problem: string | null;
  inputs: TaskInput[];
  id: string;
}

export interface TaskList {
  tasks: TaskInfo[];
  problems: string[];
  runs: Run[];
}

export interface TaskDetails {
  name: string;
  source: string;
  command: string;
  needs: string[];
  has_dry_run: boolean;
  problem: string | null;
  inputs: TaskInput[];
  id: string;
  task: TaskDefinition | null;
}

export interface Plan {
  name: string;
  argv: string[];
  cwd: string;
  pty: boolean;
  program: string | null;
  withheld: string[];
}

export interface DryRunResult {
  plans: Plan[];
  executed: boolean;
  exit_code: number | null;
  stdout: Base64;
  stderr: Base64;
  records: Record<string, unknown>[];
  warnings: string[];
}

export interface Workspace {
  id: string;
  root: string;
  process: Record<string, unknown> | null;
  default: boolean;
  name: string;
}

export interface WorkspaceList {
  workspaces: Workspace[];
}

export interface ProcessStatus {
  running: boolean;
  run: Run | null;
}

export interface WatchOutput {
  type: "watch";
  topic: string;
  view: number;
  offset?: number | null;
}

export interface UnwatchOutput {
  type: "unwatch";
  topic: string;
}

export interface Ack {
  type: "ack";
  topic: string;
  view: number;
  count: number;
}

export interface PageInput {
  type: "input";
  topic: string;
  data: Uint8Array;
  writer?: string | null;
  offset?: number;
}

export interface PageResize {
  type: "resize";
  topic: string;
  cols: number;
  rows: number;
  theme?: "dark" | "light";
}

export interface Ping {
  type: "ping";
}

export interface Resync {
  type: "resync";
  confirms_input: boolean;
}

export interface InputTyped {
  type: "typed";
  topic: string;
  writer: string;
  end: number;
}

export interface RunChanged {
  type: "runs";
  run: Run;
}

export interface ActivityAdded {
  type: "activity";
  entry: Activity;
}

export interface StacksChanged {
  type: "stacks";
}

export interface ScreenReset {
  type: "reset";
  topic: string;
  view: number;
  offset: number;
  cols: number;
  rows: number;
  data: Uint8Array;
}

export interface OutputData {
  type: "data";
  topic: string;
  view: number;
  offset: number;
  stream: string;
  data: Uint8Array;
  replayed: boolean;
}

export interface SizeChanged {
  type: "size";
  topic: string;
  view: number;
  cols: number;
  rows: number;
}

export interface OutputSkipped {
  type: "skipped";
  topic: string;
  view: number;
  offset: number;
  count: number;
}

export interface OutputEnded {
  type: "ended";
  topic: string;
  view: number;
  run: Run;
}

export interface PageError {
  type: "error";
  about: string | null;
  topic: string | null;
  code: string;
  message: string;
}

export interface Pong {
  type: "pong";
}

export interface Theme {
  foreground: string;
  background: string;
  cursor: string;
  ansi: string[];
}

export interface Arguments {
  run: RunSpec;
  get: Get;
  find: Find;
  find_or_run: FindOrRun;
  wait: Wait;
  wait_any: WaitAny;
  mark_seen: MarkSeen;
  stop: Stop;
  rerun: Rerun;
  remove: Remove;
  rename: Rename;
  list: ListRuns;
  activity: ListActivity;
  status: GetStatus;
  worker_forget: ForgetWorker;
  shutdown: Shutdown;
  exec: Exec;
  command: GetCommand;
  commands: ListCommands;
  put_file: PutFile;
  group_list: ListGroups;
  group_get: GetGroup;
  group_update: UpdateGroup;
  read: Read;
  snapshot: GetSnapshot;
  screen: GetScreen;
  preview: GetPreview;
  tail: Tail;
  expect: Expect;
  records: ListRecords;
  recording: GetRecording;
  grep: Grep;
  input: Input;
  notify: Notify;
  close_stdin: CloseStdin;
  signal: SendSignal;
  resize: Resize;
  hold: Hold;
  release: Release;
  usage: GetUsage;
  kill: Kill;
  stack_up: StackUp;
  stack_down: StackDown;
  stack_restart: StackRestart;
  stack_status: GetStack;
  stack_list: ListStacks;
  profiles: ListProfiles;
  tasks: ListTasks;
  save_task: SaveTask;
  get_task: GetTask;
  delete_task: DeleteTask;
  run_task: RunTask;
  dry_run: DryRun;
  workspace_add: AddWorkspace;
  workspace_list: ListWorkspaces;
  workspace_get: GetWorkspace;
  workspace_update: UpdateWorkspace;
  workspace_remove: RemoveWorkspace;
  process_status: GetProcess;
  process_start: StartProcess;
  process_stop: StopProcess;
  process_restart: RestartProcess;
}

export interface Results {
  run: Run;
  get: Run;
  find: Run;
  find_or_run: Run;
  wait: Run;
  wait_any: Run;
  mark_seen: Run;
  stop: Run;
  rerun: Run;
  remove: Run;
  rename: Run;
  list: RunPage;
  activity: ActivityPage;
  status: BusStatus;
  worker_forget: RunList;
  shutdown: Done;
  exec: CommandOutput;
  command: CommandOutput;
  commands: CommandList;
  put_file: StoredFile;
  group_list: GroupList;
  group_get: Group;
  group_update: Group;
  read: Output;
  snapshot: Snapshot;
  screen: ScreenText;
  preview: Preview;
  tail: LastLines;
  expect: Seen;
  records: RecordPage;
  recording: RecordingPart;
  grep: GrepPage;
  input: Typed;
  notify: Done;
  close_stdin: Done;
  signal: Done;
  resize: Done;
  hold: Held;
  release: Done;
  usage: UsageList;
  kill: ProcessList;
  stack_up: StackChange;
  stack_down: StackStatus;
  stack_restart: StackChange;
  stack_status: StackStatus;
  stack_list: StackList;
  profiles: ProfileList;
  tasks: TaskList;
  save_task: TaskInfo;
  get_task: TaskDetails;
  delete_task: Done;
  run_task: Run;
  dry_run: DryRunResult;
  workspace_add: Workspace;
  workspace_list: WorkspaceList;
  workspace_get: Workspace;
  workspace_update: Workspace;
  workspace_remove: Workspace;
  process_status: ProcessStatus;
  process_start: Run;
  process_stop: Done;
  process_restart: Run;
}

export type PageMessage = WatchOutput | UnwatchOutput | Ack | PageInput | PageResize | Ping;

export type GatewayMessage = Resync | InputTyped | RunChanged | ActivityAdded | StacksChanged | ScreenReset | OutputData | SizeChanged | OutputSkipped | OutputEnded | PageError | Pong;

export type ThemeName = "dark" | "light";

export const LIVE: readonly string[] = ["queued", "running"];

export const THEMES: Record<ThemeName, Theme> = {
  "dark": {
    "foreground": "#d7dae0",
    "background": "#14161a",
    "cursor": "#d7dae0",
    "ansi": [
      "#2b2f37",
      "#ef7a80",
      "#8fc97a",
      "#e3c078",
      "#6fb1f2",
      "#c996e6",
      "#5fc3cc",
      "#c3c8d1",
      "#7d8594",
      "#ff9a9e",
      "#aadf96",
      "#f3d698",
      "#96c8ff",
      "#ddb3f5",
      "#86dbe2",
      "#f4f6fa"
    ]
  },
  "light": {
    "foreground": "#24282f",
    "background": "#fcfcfd",
    "cursor": "#24282f",
    "ansi": [
      "#24282f",
      "#bd2c36",
      "#27722b",
      "#835c00",
      "#1a5fc0",
      "#8439b5",
      "#0d6f7b",
      "#69707c",
      "#565d69",
      "#d23640",
      "#2d8032",
      "#936800",
      "#246ed6",
      "#9646c9",
      "#107d8a",
      "#868d99"
    ]
  }
};
