import "./views.css";

import type { View } from "../state/view";
import { Overview } from "./overview/Overview";
import { SearchView } from "./search/SearchView";
import { StackView } from "./stack/StackView";

export function ShownView({ view }: { view: View }) {
  if (view.kind === "stack") return <StackView key={view.root} root={view.root} />;
  return view.kind === "search" ? <SearchView request={view} /> : <Overview />;
}
