import { useLayoutEffect, useRef } from "preact/hooks";
import { authState } from "../api/http";
import { Dock } from "../dock/Dock";
import { Sidebar } from "../sidebar/Sidebar";
import { isTouch, sidebarOpen } from "../state/settings";
import { view } from "../state/view";
import { ShownView } from "../views/Views";
import { Menu } from "../widgets/Menu";
import { KeyBar } from "./KeyBar";
import { Notices } from "./Notices";
import { Toolbar } from "./Toolbar";

function SignIn() {
  return (
    <main class="empty-state sign-in">
      <h1>{authState.value === "missing" ? "Open termbus with its link" : "This link no longer works"}</h1>
      <p>
        {authState.value === "missing"
          ? "The link holds the token that lets a browser in."
          : "Its token is wrong or has been replaced, or it was a link for one use."}{" "}
        Run this where termbus is running, and open the link that it prints:
      </p>
      <pre>termbus url</pre>
    </main>
  );
}

/** Covered tabs keep their layout, so that a terminal that is started from a view gets the right size. */
function TabsArea() {
  const area = useRef<HTMLDivElement>(null);
  // Rendering would be too late: a tab's terminal takes the focus in the same event that uncovers it.
  useLayoutEffect(() => view.subscribe((covering) => (area.current!.inert = !!covering)), []);
  return (
    <div class="tabs-area" ref={area}>
      <Dock />
      {isTouch.value && <KeyBar />}
    </div>
  );
}

export function App() {
  if (authState.value !== "granted") return <SignIn />;
  return (
    <div class="app">
      <Toolbar />
      {sidebarOpen.value && <Sidebar />}
      <main class="main-area">
        <TabsArea />
        {view.value && <ShownView view={view.value} />}
      </main>
      <Notices />
      <Menu />
    </div>
  );
}
