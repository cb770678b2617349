"""Speed and memory, measured side by side. docs/speed.md has the method and the figures."""
