import pytest

from clusterstudy.common.errors import InputError
from search.files.input_file import InputFile
from search.topics import Topic, load_qrels, read_topics


@pytest.mark.parametrize(
    "content",
    [
        "51\tairbus, subsidies\n52\tsanctions\n",
        'Query,QID\n"airbus, subsidies",51\nsanctions,52\n',
        '{"_id": "51", "text": "airbus, subsidies"}\n{"_id": 52, "text": "sanctions"}',
        ".I 51\n.T\nA paper\n.W\nairbus,\nsubsidies\n.I 52\n.W\nsanctions",
        "<top>\n<num> Number: 51\n<title> Topic: airbus,\n subsidies\n</top>\n"
        "<top><num>52</num><title>sanctions</title></top>",
        '<topics><topic number="51" type="a"><query>airbus, subsidies</query></topic>'
        '<topic number="52"><query>sanctions</query></topic>',
    ],
)
def test_topic_formats(write_file, content):
    assert read_topics(InputFile(write_file(content))) == [
        Topic("51", "airbus, subsidies"),
        Topic("52", "sanctions"),
    ]


def test_trec_description_and_narrative(write_file):
    text = "<top><num>1<title>t<desc> Description:\nIs a < b?\n<narr> Narrative:\nR&amp;D counts.</top>"
    assert read_topics(InputFile(write_file(text))) == [Topic("1", "t", "Is a < b?", "R&D counts.")]


def load_grades(write_file, content):
    topics = [Topic("051", "a"), Topic("052", "b")]
    notes = load_qrels(InputFile(write_file(content)), topics)
    return [topic.grades for topic in topics], notes


@pytest.mark.parametrize(
    "content",
    [
        "51 0 d1 2\n51 0 d2 0\n52 Q0 7 1\n",
        "51\td1\t2\n51\td2\t0\n\n52\t7\t1\n",
        "query-id\tcorpus-id\tscore\n51\td1\t2\n51\td2\t0\n52\t7\t1\n",
        "Relevance;Topic;Document\n2,0;51;d1\n0;51;d2\n1;52;7\n",
    ],
)
def test_qrel_formats(write_file, content):
    grades, notes = load_grades(write_file, content)
    assert grades == [{"d1": 2, "d2": 0}, {"7": 1}]
    assert notes == []


def test_smart_qrel_padding_is_ignored(write_file):
    grades, _ = load_grades(write_file, " 51  28\t0\t0.000000\n 52  35\t0\t0.000000")
    assert grades == [{"28": 1}, {"35": 1}]


def test_unknown_qrel_topics_are_reported(write_file):
    _, notes = load_grades(write_file, "51 0 d 1\n99 0 d 1")
    assert "also judges 1 topics" in notes[0]
    assert '"99"' in notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("51 0 d 1\n51 d", "line 2: .* 2 to 4 fields.* got 2"),
        ("51 0 d high", "line 1: a judgement needs"),
        ("9 0 d 1", "judges none"),
    ],
)
def test_invalid_qrels_are_rejected(write_file, content, message):
    with pytest.raises(InputError, match=message):
        load_grades(write_file, content)


def test_unrecognised_grade_column_is_rejected(write_file):
    with pytest.raises(InputError, match=r"no grade column .*verdict"):
        load_grades(write_file, "query_id,doc_id,verdict\n51,d1,0")


def test_plain_text_topic_keeps_quotation_marks(write_file):
    assert read_topics(InputFile(write_file('1\t"red fox"')))[0].query == '"red fox"'
