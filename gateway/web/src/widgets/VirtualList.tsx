/** A list of rows, of which only those in view are drawn. A row has the least height until it has been measured. */

import { useSignal } from "@preact/signals";
import type { ComponentChild } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef } from "preact/hooks";

/** It must match styles/sidebar.css. */
const LEAST_HEIGHT = 48;
/** Extra rows rendered beyond each edge, so that scrolling and the arrow keys always find the next row there. */
const OVERSCAN_ROWS = 6;

interface Props<T> {
  label: string;
  items: T[];
  keyOf: (item: T) => string | number;
  renderItem: (item: T) => ComponentChild;
  onNearEnd: () => void;
}

function onArrow(event: KeyboardEvent): void {
  const row = (event.target as HTMLElement).closest("li");
  const next = { ArrowDown: row?.nextElementSibling, ArrowUp: row?.previousElementSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.querySelector("button")?.focus();
}

export function VirtualList<T>({ label, items, keyOf, renderItem: draw, onNearEnd }: Props<T>) {
  const scrolled = useSignal(0);
  const heights = useRef(new Map<string | number, number>()).current;
  const measurements = useSignal(0);
  const list = useRef<HTMLUListElement>(null);
  /** Where each row starts, and then where the last one ends. */
  const tops = useMemo(() => {
    let top = 0;
    return [0, ...items.map((item) => (top += heights.get(keyOf(item)) ?? LEAST_HEIGHT))];
  }, [items, measurements.value]);
  const scrollTop = Math.min(scrolled.value, tops.at(-2) ?? 0);
  const first = Math.max(tops.findIndex((top) => top >= scrollTop) - OVERSCAN_ROWS, 0);
  const end = first + Math.ceil(innerHeight / LEAST_HEIGHT) + 2 * OVERSCAN_ROWS;
  const drawn = items.slice(first, end);
  const nearEnd = end >= items.length;
  useEffect(() => void (nearEnd && onNearEnd()), [nearEnd, items]);

  useLayoutEffect(() => {
    const rows = [...list.current!.children] as HTMLElement[];
    const observer = new ResizeObserver(() => {
      drawn.forEach((item, index) => {
        const height = rows[index]!.offsetHeight || LEAST_HEIGHT;
        if (height === (heights.get(keyOf(item)) ?? LEAST_HEIGHT)) return;
        heights.set(keyOf(item), height);
        measurements.value++;
      });
    });
    for (const row of rows) observer.observe(row);
    return () => observer.disconnect();
  }, [items, first, end]);

  const onScroll = ({ currentTarget }: { currentTarget: HTMLElement }) =>
    (scrolled.value = currentTarget.scrollTop - (currentTarget.scrollTop % LEAST_HEIGHT));
  return (
    <div class="virtual-list" onScroll={onScroll}>
      <ul
        aria-label={label}
        ref={list}
        style={{ height: `${tops.at(-1)}px`, paddingTop: `${tops[first]}px` }}
        onKeyDown={onArrow}
      >
        {drawn.map((item, index) => (
          <li
            key={keyOf(item)}
            style={{ minHeight: `${LEAST_HEIGHT}px` }}
            aria-posinset={first + index + 1}
            aria-setsize={items.length}
          >
            {draw(item)}
          </li>
        ))}
      </ul>
    </div>
  );
}
