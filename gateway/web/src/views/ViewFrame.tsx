import { X } from "lucide-preact";
import type { ComponentChild, ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { showTabs } from "../navigation";
import { view } from "../state/view";
import { activeContent } from "../tabs";
import { IconButton } from "../widgets/IconButton";

interface Props {
  name: string;
  title: string;
  subtitle?: ComponentChild;
  buttons?: ComponentChild;
  children: ComponentChildren;
}

/** Up and Down move among the elements that have `data-item`. Escape goes back to the tabs. */
function onKey(event: KeyboardEvent): void {
  const target = event.target as HTMLElement;
  if (event.key === "Escape" && !event.isComposing) return showTabs();
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || target.matches("select, [role=log]")) return;
  const items = [...(event.currentTarget as HTMLElement).querySelectorAll<HTMLElement>("[data-item]")];
  const side = step > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const beyond = items.filter((item) => target.compareDocumentPosition(item) & side);
  beyond.at(step > 0 ? 0 : -1)?.focus();
  event.preventDefault();
}

/** What every view has: a heading, its keys, and the focus when it opens. A field with `data-first` gets that. */
export function ViewFrame({ name, title, subtitle, buttons, children }: Props) {
  const frame = useRef<HTMLElement>(null);
  const covering = view.value;
  useLayoutEffect(() => {
    if (covering) (frame.current!.querySelector<HTMLElement>("[data-first]") ?? frame.current!).focus();
  }, [covering]);
  return (
    <section class={`view ${name}`} aria-label={title} tabIndex={-1} ref={frame} onKeyDown={onKey}>
      <div class="view-head">
        <div class="view-title">
          <h2 class="name">{title}</h2>
          <p class="subtitle">{subtitle}</p>
        </div>
        {buttons}
        {activeContent.value && <IconButton icon={X} label="Back to the tabs" onClick={showTabs} />}
      </div>
      {children}
    </section>
  );
}
