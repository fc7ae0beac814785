"""Fails a test whose templates use a missing variable or attribute, which Django would render as nothing."""

import pytest
from django.template.base import Variable, VariableDoesNotExist, VariableNode

_PACKAGES = {"analysis", "clustering", "search", "study", "surveys"}


@pytest.fixture(autouse=True)
def _fail_on_missing_template_variable(monkeypatch):
    """A tag may test for an absent variable or key. It may not use an absent attribute, or print either."""
    missing_names = set()
    resolve_lookup = Variable._resolve_lookup
    render_node = VariableNode.render

    def record_missing_attribute(variable, context):
        try:
            return resolve_lookup(variable, context)
        except VariableDoesNotExist as error:
            name, parent = error.params
            if type(parent).__module__.partition(".")[0] in _PACKAGES:
                missing_names.add(f"{type(parent).__name__}.{name}")
            raise

    def record_missing_output(node, context):
        expression = node.filter_expression
        filter_names = [function.__name__ for function, _ in expression.filters]
        if isinstance(expression.var, Variable) and "default" not in filter_names:
            lookups = expression.var.lookups
            if lookups and lookups[0] not in context:
                missing_names.add(lookups[0])
        return render_node(node, context)

    monkeypatch.setattr(Variable, "_resolve_lookup", record_missing_attribute)
    monkeypatch.setattr(VariableNode, "render", record_missing_output)
    yield
    assert not missing_names, f"Templates used missing variables: {sorted(missing_names)}"
