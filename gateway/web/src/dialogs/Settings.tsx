import { allowNotifications } from "../state/notifications";
import { FONT_SIZES, fontSize, notifications, screenReader, setFontSize, themeChoice } from "../state/settings";
import { DialogForm, showDialog } from "../widgets/Dialog";
import { Checkbox, SelectField } from "../widgets/fields";
import { useFormAction } from "../widgets/form-action";

function SettingsForm({ close }: { close: () => void }) {
  const { run, failure } = useFormAction();
  return (
    <DialogForm title="Settings" close={close}>
      <SelectField
        label="Theme"
        value={themeChoice}
        options={[
          ["dark", "Dark"],
          ["light", "Light"],
          ["system", "Follow the system"],
        ]}
      />
      <label class="field">
        <span>Font size</span>
        <input
          type="number"
          min={FONT_SIZES.min}
          max={FONT_SIZES.max}
          value={fontSize.value}
          onChange={(event) => setFontSize(event.currentTarget.valueAsNumber)}
        />
      </label>
      <Checkbox
        label="Notify me when a hidden tab finishes or wants input"
        value={notifications}
        onChange={(on) => run(() => allowNotifications(on))}
      />
      {failure}
      <Checkbox label="Screen-reader mode" value={screenReader} />
    </DialogForm>
  );
}

export function openSettingsDialog(): void {
  void showDialog("Settings", (close) => <SettingsForm close={close} />);
}
