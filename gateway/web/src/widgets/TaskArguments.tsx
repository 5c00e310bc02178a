/** Asks for a task's inputs, and for words to add to its command. */

import { type Signal, signal } from "@preact/signals";
import { splitWords } from "../command-line";
import type { TaskInput } from "../contracts";
import type { TaskArguments } from "../state/tasks";
import { DialogForm, showDialog } from "./Dialog";
import { SelectField, TextField, WordsField } from "./fields";

interface Question {
  title: string;
  /** The submit button's label. */
  action: string;
  inputs: TaskInput[];
  /** The command that the words would be added to. Without one, they are not asked for. */
  command?: string;
}

function InputField({ input, value }: { input: TaskInput; value: Signal<string> }) {
  const label = input.description || input.name;
  if (!input.options.length) return <TextField label={label} value={value} secret={input.password} />;
  const options = [...new Set([...input.options, value.peek()])];
  return <SelectField label={label} value={value} options={options.map((option) => [option, option])} />;
}

/** The dialog stays open, with the error, if `submit` fails. */
export function askForArguments(
  { title, action, inputs, command }: Question,
  submit: (given: TaskArguments) => unknown,
): Promise<void> {
  const words = signal("");
  const fields = inputs.map((input) => ({ input, value: signal(input.default ?? input.options[0] ?? "") }));
  const given = () => ({
    args: splitWords(words.value),
    inputs: Object.fromEntries(fields.map(({ input, value }) => [input.name, value.value])),
  });
  return showDialog(title, (close) => (
    <DialogForm title={title} close={close} action={action} submit={() => submit(given())}>
      {command && <code class="task-command">{command}</code>}
      {fields.map((field) => (
        <InputField {...field} />
      ))}
      {command && <WordsField label="Arguments" value={words} placeholder="Words to add to its command" />}
    </DialogForm>
  ));
}
