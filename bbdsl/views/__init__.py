"""One document model, rendered as text, JSON, HTML and charts."""
