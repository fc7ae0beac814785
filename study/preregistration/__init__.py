"""The preregistration document of a study. Its sections load SciPy, so a web worker must not import them."""
