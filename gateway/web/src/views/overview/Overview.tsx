/** Everything that is live, in any workspace or none, with what needs a person first. */

import "./overview.css";

import { useSignal } from "@preact/signals";
import { ArrowRight } from "lucide-preact";
import type { ComponentChild } from "preact";
import { NEW_TERMINAL, NEXT_NEEDING_YOU } from "../../commands";
import type { Run } from "../../contracts";
import { liveRuns, needingYou } from "../../state/needs-you";
import { loadCount } from "../../state/runs";
import { stacks } from "../../state/stacks";
import { executeCommand } from "../../widgets/command";
import { EmptyState } from "../../widgets/EmptyState";
import { CommandLabel } from "../../widgets/Menu";
import { isFailing } from "../stack/process-state";
import { ViewFrame } from "../ViewFrame";
import { RunCard } from "./RunCard";
import { StackCard } from "./StackCard";

/** A section draws this many cards, and as many more at each click. */
const CARDS_AT_ONCE = 60;

function Section({ title, cards }: { title: string; cards: ComponentChild[] }) {
  const limit = useSignal(CARDS_AT_ONCE);
  const rest = cards.length - limit.value;
  if (!cards.length) return null;
  return (
    <div class="card-section" data-section={title}>
      <h3>
        {title} <span class="count">{cards.length}</span>
      </h3>
      <ul class="cards" aria-label={title}>
        {cards.slice(0, limit.value)}
      </ul>
      {rest > 0 && (
        <button data-item onClick={() => (limit.value += CARDS_AT_ONCE)}>
          Show {Math.min(rest, CARDS_AT_ONCE)} more
        </button>
      )}
    </div>
  );
}

const cardOf = (id: string) => <RunCard key={id} id={id} />;

function summaryOf(needing: number, failed: number): string {
  const parts = [
    needing && `${needing} ${needing > 1 ? "need" : "needs"} you`,
    failed && `${failed} ${failed > 1 ? "processes have" : "process has"} failed`,
  ];
  return parts.filter(Boolean).join(", ") || "Nothing needs you";
}

export function Overview() {
  const needed = new Set(needingYou.value);
  const roots = new Set(stacks.value.map(({ root }) => root));
  const onStackCard = (run: Run) => run.process && !run.task && roots.has(run.stack ?? "");
  const others = liveRuns.value.filter((run) => !needed.has(run.id) && !onStackCard(run)).reverse();
  const cards = (wanted: (run: Run) => boolean) => others.filter(wanted).map((run) => cardOf(run.id));
  const running = (kind: string) => cards((run) => run.status === "running" && run.kind === kind);
  const next = needed.size > 0 && (
    <button
      class="primary"
      title={`Ctrl+Shift+${NEXT_NEEDING_YOU.key}`}
      onClick={() => executeCommand(NEXT_NEEDING_YOU)}
    >
      Go to the next <ArrowRight size={14} />
    </button>
  );
  const summary = summaryOf(needed.size, stacks.value.flatMap(({ processes }) => processes).filter(isFailing).length);
  return (
    <ViewFrame name="overview" title="Overview" subtitle={loadCount.value > 0 && summary} buttons={next}>
      <div class="view-body">
        <Section title="Needs you" cards={[...needed].map(cardOf)} />
        <Section
          title="Stacks"
          cards={stacks.value.map((stack) => (
            <StackCard key={stack.root} stack={stack} />
          ))}
        />
        <Section title="Running" cards={[...running("terminal"), ...running("task")]} />
        <Section title="Queued" cards={cards((run) => run.status === "queued")} />
        {loadCount.value > 0 && !liveRuns.value.length && !roots.size && (
          <EmptyState title="Nothing is running">
            <p>Terminals, tasks and stacks show here, whoever starts them.</p>
            <button class="suggestion" data-item onClick={() => executeCommand(NEW_TERMINAL)}>
              <CommandLabel command={NEW_TERMINAL} />
            </button>
          </EmptyState>
        )}
      </div>
    </ViewFrame>
  );
}
