"""Function names start with a verb. Add a verb to `VERBS` when it is first used."""

import ast

import pytest

from tests.support.manuals import REPOSITORY_ROOT

PACKAGES = ["analysis", "benchmarks", "clustering", "clusterstudy", "search", "study", "surveys"]
VERBS = """
    abort acquire add advance allocate allow analyse append apply argsort assign attach authenticate build
    cache cancel capture check choose classify clean clear close cluster collect combine compare compile
    complete compute configure convert copy count create decode deduplicate delete derive describe detect
    disable dispatch draw drop embed encode end enqueue enrol ensure enumerate erase escape estimate
    evaluate execute exit expand export extend extract fetch fill filter find fit fold format freeze
    generate get group handle hash import index initialise insert interleave issue iter join keep label
    limit link list load localise locate lock log lower make mark measure merge move normalise notify open
    order pack pad paginate parse patch ping plan pool post predict prepare preview print process prune
    publish purge put raise rank read receive record redact redirect register reject release remove render
    replace replay represent request requeue require rerank reset resolve restart restore retrieve retry
    reverse rewrite rotate run sample sanitise save scale schedule score search select send serialise set
    show shuffle sign simulate skip solve sort split start stem store strip submit sum summarise supervise
    take test time toggle tokenise tolerate translate transpose truncate try unescape unpack unregister
    update validate verify wait walk watch wrap write
""".split()  # noqa: SIM905
PREDICATE_PREFIXES = ["are", "can", "contains", "has", "is", "matches", "needs", "requires", "should", "uses"]
CONVERSION_PREFIXES = ["as", "from", "to"]
# Published in the manual, imported by a migration, or required by a library or a convention.
FIXED_NAMES = """
    ambient clustering clustering_potential context document_frequencies facet_experiments fisher_exact form
    inputs l2_normalise main meanings new_seed new_token power power_curve problem_with_answer problems
    signal_handler_reload since_query stored table terms_of titles_of
""".split()  # noqa: SIM905


def is_exempt(function):
    is_view = [argument.arg for argument in function.args.args[:1]] == ["request"]
    is_property = any("property" in ast.unparse(decorator) for decorator in function.decorator_list)
    return is_view or is_property or function.name.startswith("__") or function.name in FIXED_NAMES


@pytest.mark.parametrize("package", PACKAGES)
def test_function_names_start_with_verb(package):
    allowed_prefixes = {*VERBS, *PREDICATE_PREFIXES, *CONVERSION_PREFIXES}
    invalid_names = [
        f"{path.relative_to(REPOSITORY_ROOT)}: {node.name}"
        for path in (REPOSITORY_ROOT / package).rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.FunctionDef)
        and not is_exempt(node)
        and node.name.lstrip("_").partition("_")[0] not in allowed_prefixes
    ]
    assert invalid_names == []
