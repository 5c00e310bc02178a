"""VS Code's .vscode/tasks.json."""
