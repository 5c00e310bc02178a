/** The parts of src/, highest first. Each imports only from itself and from the rows below its own. */
const LAYERS = [
  ["main.tsx"],
  ["app/", "dispatch.ts", "shortcuts.ts"],
  ["dock/", "sidebar/"],
  ["panes/"],
  ["views/"],
  ["commands.ts"],
  ["dialogs/", "files/", "navigation.ts"],
  ["actions.ts"],
  ["tabs.ts"],
  ["terminal/", "widgets/"],
  ["state/"],
  ["api/"],
  ["command-line.ts", "format.ts", "storage.ts"],
  ["contracts.ts", "widths.json", "styles/"],
];

const anyOf = (parts) => `^src/(${parts.map((part) => part.replace(".", "\\.")).join("|")})`;

export default {
  forbidden: [
    { name: "no-cycle", severity: "error", from: {}, to: { circular: true } },
    ...LAYERS.flatMap((row, index) =>
      row.map((part) => ({
        name: "only-lower-layers",
        severity: "error",
        from: { path: anyOf([part]) },
        to: { path: "^src/", pathNot: anyOf([part, ...LAYERS.slice(index + 1).flat()]) },
      })),
    ),
    // An import that the tool cannot follow could hide a cycle.
    { name: "resolvable", severity: "error", from: {}, to: { path: "^\\.", couldNotResolve: true } },
  ],
  options: {
    doNotFollow: { path: "node_modules" },
    // Count imports of types too.
    tsPreCompilationDeps: true,
  },
};
