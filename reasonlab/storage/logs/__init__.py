"""The logs of other tools, Inspect and promptfoo, as runs tables. docs/files.md says what lands where."""
