/** The Tasks view: a button for each saved or discovered task, and a form for any other command. */

import { Ellipsis, FlaskConical, Play, RefreshCw, TriangleAlert } from "lucide-preact";
import type { TaskInfo } from "../contracts";
import { openEditTaskDialog, removeTask } from "../dialogs/EditTask";
import { dryRunTask, startTask } from "../dialogs/RunTask";
import { formatCommand } from "../format";
import { RunLine } from "../panes/RunLine";
import { NoWorkspace } from "../panes/Welcome";
import { liveParts } from "../state/steps";
import { loadTasks, TASK_FILE, taskList, taskRuns } from "../state/tasks";
import { toastOnError } from "../state/toasts";
import { workspace, workspaces } from "../state/workspaces";
import type { Command } from "../widgets/command";
import { useFormAction } from "../widgets/form-action";
import { IconButton } from "../widgets/IconButton";
import { openMenu } from "../widgets/Menu";
import { singleClick } from "../widgets/single-click";
import { TaskForm } from "./TaskForm";

/** A script can queue thousands of copies. The list of runs has the rest. */
const MAX_LINES = 5;

function taskCommands(task: TaskInfo): Command[] {
  const withArguments = [
    { label: "Run with arguments…", run: () => startTask(task, true) },
    { label: "Dry run with arguments…", run: () => dryRunTask(task, true) },
  ];
  const changes = [
    { label: "Edit…", separatorAbove: true, run: () => openEditTaskDialog(task) },
    { label: "Delete…", run: () => removeTask(task) },
  ];
  return [...(task.command && !task.problem ? withArguments : []), ...(task.source === TASK_FILE ? changes : [])];
}

/** The task's latest run, and each earlier one that is still going. */
function Lines({ task }: { task: TaskInfo }) {
  const runs = (taskRuns.value.get(task.id) ?? []).filter((run, index) => !index || liveParts(run).length);
  return (
    <>
      {runs.slice(0, MAX_LINES).map(({ id, argv }) => (
        <RunLine key={id} id={id} name={runs.length > 1 ? formatCommand(argv) : undefined} />
      ))}
      {runs.length > MAX_LINES && <p class="note">More copies are live: see Runs.</p>}
    </>
  );
}

function Task({ task }: { task: TaskInfo }) {
  const { name, command, needs, problem } = task;
  const { start, failure } = useFormAction();
  const commands = taskCommands(task);
  return (
    <li class="task">
      <div class="task-head">
        <button
          class="task-button"
          title={command}
          disabled={!!problem}
          onClick={singleClick(start(() => startTask(task)))}
        >
          <Play size={14} />
          <span class="visually-hidden">Run</span> <span class="name">{name}</span>{" "}
          <code>{command || (needs.length > 0 && `needs ${needs.join(", ")}`)}</code>
        </button>
        <div class="task-buttons">
          {!problem && (
            <IconButton
              icon={FlaskConical}
              label={`Dry run of ${name}`}
              onClick={() => toastOnError(dryRunTask(task))}
            />
          )}
          {commands.length > 0 && (
            <IconButton icon={Ellipsis} label={`More for ${name}`} onClick={(event) => openMenu(event, commands)} />
          )}
        </div>
      </div>
      {problem && <p class="note">{problem}</p>}
      {failure}
      <Lines task={task} />
    </li>
  );
}

function SavedTasks() {
  const list = taskList.value;
  const sources = [...new Set(list?.tasks.map((task) => task.source))];
  return (
    <div class="saved-tasks">
      <IconButton icon={RefreshCw} label="Read the task files again" onClick={loadTasks} />
      {!!list?.problems.length && (
        <section class="file-problems">
          <h2>Could not be read</h2>
          {list.problems.map((problem) => (
            <p>
              <TriangleAlert size={14} /> {problem}
            </p>
          ))}
        </section>
      )}
      {sources.map((source) => (
        <section key={source}>
          <h2>{source}</h2>
          <ul>
            {list?.tasks
              .filter((task) => task.source === source)
              .map((task) => (
                <Task key={task.name} task={task} />
              ))}
          </ul>
        </section>
      ))}
      {list && !sources.length && !list.problems.length && (
        <section>
          <h2>No saved tasks</h2>
          <p class="note">
            Tasks from termbus.toml, package.json, a Makefile and the like appear here. Save a command below to make
            one.
          </p>
        </section>
      )}
    </div>
  );
}

export function TasksView() {
  const id = workspace.value?.id;
  if (!id) return workspaces.value && <NoWorkspace />;
  return (
    // Task files are also edited in this page's own terminals, so coming back to the list reads them again.
    <div class="tasks" onPointerEnter={() => void loadTasks()}>
      <SavedTasks key={id} />
      <TaskForm />
    </div>
  );
}
