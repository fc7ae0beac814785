"""The building blocks of a report, and their rendering as HTML, CSV, LaTeX, SVG and PDF."""
