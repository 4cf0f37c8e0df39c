"""Render what the operations return as files: JUnit, JSON, Markdown and HTML."""
