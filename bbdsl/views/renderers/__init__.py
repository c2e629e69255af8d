"""A document as text, JSON, HTML or a figure. Renderers know nothing of results."""
