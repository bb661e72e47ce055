"""One run record, shown as terminal text, Markdown, JUnit or HTML."""
