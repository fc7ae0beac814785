"""A study whose plan has a primary test of every kind."""

from search.topics import Topic
from study.collections.topics import store_topics
from tests.support.corpus import WORDS_BY_SUBJECT, generate_corpus
from tests.support.studies import JUDGE_STEP, QUERY_STEP, RANK_STEP, create_study, make_questionnaire_step

# The question has the id of a task measure.
QUESTION = {"id": "finds", "type": "number", "least": 0, "most": 20}
PRIMARY_TESTS = [
    {"comparison": "top_vs_list"},
    {"comparison": "top_vs_top"},
    {"comparison": "ndcg_vs_list", "conditions": ["short", "long"]},
    {"measure": "finds", "margin": 2},
    {"measure": "seconds_to_first", "arms": ["plain", "grouped"]},
    {"question": "finds", "gain": True},
    {"question": "finds", "arms": ["plain", "grouped"]},
]


def _make_task(name, view):
    browse_step = {"type": "browse", "views": [view], "goal": "find_many", "time_limit_seconds": 60}
    steps = [
        make_questionnaire_step(QUESTION, id="before"),
        QUERY_STEP | {"need": "assigned", "fixed_query": True, "results": 16},
        RANK_STEP,
        RANK_STEP | {"id": "rank_e", "representation": "E"},
        browse_step | {"id": "browse", "interface": name},
        JUDGE_STEP,
        make_questionnaire_step(QUESTION, id="after"),
    ]
    return {"type": "block", "steps": [step | {"id": f"{name}_{step['id']}"} for step in steps]}


def create_planned_study(collection, topic_count=4, **settings):
    documents = generate_corpus()
    topics = [
        Topic(
            f"t{index}",
            "library",
            f"All about the {subject}.",
            grades={document.id: 1 for document in documents[index:120:4]},
        )
        for index, subject in enumerate(list(WORDS_BY_SUBJECT)[:topic_count])
    ]
    store_topics(collection, topics)
    defaults = {
        "topics": [{"id": topic.id} for topic in topics],
        "conditions": [{"id": "short"}, {"id": "long", "set": {"plain_query.results": 20}}],
        "analysis": {"primary": PRIMARY_TESTS},
    }
    tasks = [_make_task("plain", "list"), _make_task("grouped", "clusters")]
    return create_study({"type": "block", "order": "latin", "steps": tasks}, **defaults | settings)
