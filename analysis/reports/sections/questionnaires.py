"""Questionnaire answers: frequencies, descriptive statistics, scale reliability and coded free text."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import combinations, product
from statistics import fmean, median, stdev

import numpy as np

from analysis import random_streams
from analysis.dataset.records import QuestionData, SessionData
from analysis.reports.labels import StudyLabels, to_sentence_case
from analysis.reports.rendering import columns
from analysis.reports.rendering.blocks import (
    ReportCell,
    ReportColumn,
    ReportRow,
    ReportSection,
    ReportTable,
    format_number_cell,
    format_p_value,
    format_proportion,
    join_cells,
)
from analysis.results import AnalysisResults
from analysis.stats.reliability import compute_cronbachs_alpha
from analysis.stats.significance import compute_sign_test_p_value

_NO_ANSWER = "No answer"
_FREE_TEXT_KINDS = ("line", "text", "")

_ANSWER = ReportColumn("answer", "Answer")
_QUESTION = ReportColumn("question", "Question")

type _AnswersByQuestion = dict[QuestionData, dict[SessionData, str | float]]
"""A question that was displayed but skipped has an empty string as its answer."""
type _QuestionRows = Iterator[tuple[QuestionData, ReportRow]]


def build_questionnaires_section(analysis: AnalysisResults) -> ReportSection:
    labels = StudyLabels(analysis.sample.study)
    answers = _collect_answers(analysis)
    wordings = analysis.sample.study.questions
    question_cells = {
        question: _format_question(question, wordings[question], labels) for question in answers
    }

    def build_question_table(
        name: str, title: str, question_rows: _QuestionRows, note: str = ""
    ) -> ReportTable:
        rows: list[ReportRow] = [
            {_QUESTION: question_cells[question], **row} for question, row in question_rows
        ]
        return ReportTable(name, title, rows, note, grouped_by=_QUESTION)

    return ReportSection(
        "Questionnaires",
        [
            build_question_table("choices", "Choices and ratings", _iter_choice_rows(answers)),
            build_question_table(
                "numbers", "Numbers, ratings and scale scores", _iter_numeric_summary_rows(answers)
            ),
            ReportTable(
                "influences",
                "Reported influences on the judgements",
                list(_iter_influence_rows(analysis, answers)),
            ),
            ReportTable(
                "preference",
                "The preferred representation",
                list(_iter_preference_rows(analysis, answers)),
                "By chance, the two are preferred equally often. p is the sign-flip test over participants. "
                "The sign test over sessions is given only if nobody answered twice, unless requested.",
            ),
            ReportTable(
                "reliability",
                "Reliability of the scales",
                list(_iter_reliability_rows(answers, labels)),
                "Cronbach's alpha with Feldt's interval, from each participant's first complete set of "
                "answers.",
            ),
            build_question_table(
                "codes",
                "Free text, by the researcher's codes",
                _iter_code_frequency_rows(answers),
                "An answer may have several codes.",
            ),
            ReportTable(
                "free_text",
                "Free text, verbatim",
                partial(_iter_free_text_rows, answers, question_cells),
                grouped_by=_QUESTION,
            ),
            ReportTable("comments", "Comments on clusters, verbatim", partial(_iter_comment_rows, analysis)),
        ],
        "These count the analysed sessions: those completed, and those abandoned after a finished task.",
    )


def _collect_answers(analysis: AnalysisResults) -> _AnswersByQuestion:
    """Index the analysed sessions' answers by question, in the study's order. Omit unused questions."""
    answers: _AnswersByQuestion = {
        question: {} for question in analysis.sample.study.questions if question.kind != "record"
    }
    for session in analysis.sample.sessions:
        for question in session.answers.keys() & answers.keys():
            answers[question][session] = session.answers[question]
    return {question: responses for question, responses in answers.items() if responses}


def _format_question(question: QuestionData, wording: str, labels: StudyLabels) -> ReportCell:
    text = to_sentence_case(labels.format_question(question))
    if question.kind in ("scale", "slider", "score"):
        text += f" [{_get_value_range(question)}]"
    if question.coding:
        wording = f"{wording} [{question.coding}]" if wording else f"[{question.coding}]"
    return ReportCell(text, {"question": question.name, "wording": wording})


def _get_value_range(question: QuestionData) -> str:
    if question.kind == "scale" and question.options:
        return f"1 = {question.options[0]}, {len(question.options)} = {question.options[-1]}"
    return question.coding.partition(";")[0]  # For a score, the ids of its items follow.


def _iter_frequency_rows(question: QuestionData, counts: dict[str, int], session_count: int) -> _QuestionRows:
    for answer, count in counts.items():
        if count or answer != _NO_ANSWER:
            proportion = format_proportion(count, session_count)
            yield question, {_ANSWER: answer, columns.SESSION_COUNT: count, columns.PROPORTION: proportion}


def _label_scale_points(question: QuestionData) -> dict[str | float, str]:
    """Return a distinct label for each value. An empty or repeated label is qualified by its value."""
    label_counts = Counter(question.options)
    label_by_value: dict[str | float, str] = {}
    for value, label in zip(question.point_values, question.options, strict=True):
        if not label:
            label_by_value[value] = f"{value:.15g}"
        elif label_counts[label] > 1:
            label_by_value[value] = f"{value:.15g} = {label}"
        else:
            label_by_value[value] = label
    return label_by_value


def _iter_choice_rows(answers: _AnswersByQuestion) -> _QuestionRows:
    for question, responses in answers.items():
        label_by_value: dict[str | float, str]
        if question.kind == "radios":
            observed_options = sorted(str(value) for value in responses.values() if value)
            label_by_value = {option: option for option in (*question.options, *observed_options)}
        elif question.kind == "scale":
            label_by_value = _label_scale_points(question)
        elif question.kind == "tick":
            label_by_value = {1: "Chosen", 0: "Not chosen"}
        else:
            continue
        value_counts = Counter(responses.values())
        label_counts = {label: value_counts[value] for value, label in label_by_value.items()}
        # Missing answers are counted separately, because an option may itself be labelled "No answer".
        yield from _iter_frequency_rows(question, label_counts, len(responses))
        yield from _iter_frequency_rows(question, {_NO_ANSWER: value_counts[""]}, len(responses))


def _iter_numeric_summary_rows(answers: _AnswersByQuestion) -> _QuestionRows:
    for question, responses in answers.items():
        values = [value for value in responses.values() if not isinstance(value, str)]
        if not values or question.kind == "tick":
            continue
        row: ReportRow = {
            columns.SESSION_COUNT: len(values),
            columns.MEAN: format_number_cell(fmean(values), "z.2f"),
            ReportColumn("sd", "SD"): format_number_cell(stdev(values) if len(values) > 1 else None, "z.2f"),
            columns.MEDIAN: format_number_cell(median(values), "z.2f"),
            columns.MINIMUM: format_number_cell(min(values), "z.2f"),
            columns.MAXIMUM: format_number_cell(max(values), "z.2f"),
        }
        yield question, row


def _select_answers_by_name(answers: _AnswersByQuestion, *names: str) -> _AnswersByQuestion:
    return {
        question: responses
        for question, responses in answers.items()
        if question.id in names or question.name in names
    }


def _iter_influence_rows(analysis: AnalysisResults, answers: _AnswersByQuestion) -> Iterator[ReportRow]:
    influence_answers = _select_answers_by_name(answers, *analysis.sample.plan.influence_questions)
    if len(influence_answers) < 2:
        return
    labels = StudyLabels(analysis.sample.study)
    responses_by_label = {
        ReportCell(labels.format_question(question), question.name): list(responses.items())
        for question, responses in influence_answers.items()
    }
    responses_by_label[ReportCell("Any of these", "Any of these")] = [
        response for responses in influence_answers.values() for response in responses.items()
    ]
    for label, session_values in responses_by_label.items():
        answered_count = len({session for session, value in session_values if value != ""})
        yes_count = len({session for session, value in session_values if value == "yes"})
        yield {
            _QUESTION: label,
            ReportColumn("answered", "Answered"): answered_count,
            ReportColumn("yes", "Yes"): yes_count,
            columns.PROPORTION: format_proportion(yes_count, answered_count),
        }


def _iter_preference_rows(analysis: AnalysisResults, answers: _AnswersByQuestion) -> Iterator[ReportRow]:
    """Test each pair of options that name exactly one representation each."""
    representations = set(analysis.representations)
    preference_answers = _select_answers_by_name(answers, analysis.sample.plan.preference_question)
    for question, responses in preference_answers.items():
        options = [
            option
            for option in question.options
            if len(representations.intersection(re.findall(r"\w+", option))) == 1
        ]
        for option_a, option_b in combinations(options, 2):
            # +1 for option_a, -1 for option_b and 0 for any other option.
            signs = [
                (
                    analysis.contexts.get_session_context(session),
                    float(value == option_a) - float(value == option_b),
                )
                for session, value in responses.items()
                if value != ""
            ]
            sign_counts = Counter(sign for _, sign in signs)
            is_independent = len({context.participant for context, _ in signs}) == len(signs)
            sign_p_value = None
            if signs and (is_independent or analysis.thesis_tests):
                sign_p_value = compute_sign_test_p_value(sign_counts[1], sign_counts[-1])
            stream_label = random_streams.PREFERENCE.format(first=option_a, second=option_b)
            yield {
                columns.SIDE_A: option_a,
                columns.SIDE_B: option_b,
                ReportColumn("preferred_a", "Preferred a"): sign_counts[1],
                ReportColumn("preferred_b", "Preferred b"): sign_counts[-1],
                ReportColumn("neither", "Neither"): sign_counts[0],
                columns.SIGN_P_VALUE: format_p_value(sign_p_value),
                columns.P_VALUE: format_p_value(analysis.run_one_sample_test(stream_label, signs).p),
            }


def _collect_item_scores(
    answers: _AnswersByQuestion,
) -> dict[tuple[str, str, tuple[QuestionData, ...]], dict[str, list[float]]]:
    """Collect each participant's first complete item scores, by (step, scale, items).

    The items are part of the key because they may differ between versions or conditions. Reverse-keyed items
    are negated.
    """
    items_by_session: dict[SessionData, dict[tuple[str, str], list[QuestionData]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for question, responses in answers.items():
        for session, scale in product(responses, question.scales):
            items_by_session[session][question.step, scale].append(question)
    scores: dict[tuple[str, str, tuple[QuestionData, ...]], dict[str, list[float]]] = defaultdict(dict)
    for session, items_by_scale in items_by_session.items():
        for (step, scale), items in items_by_scale.items():
            if all(session.answers[item] != "" for item in items):
                values = [float(session.answers[item]) for item in items]
                item_scores = [
                    -value if item.reverse else value for item, value in zip(items, values, strict=True)
                ]
                scores[step, scale, tuple(items)].setdefault(session.participant, item_scores)
    return scores


def _iter_reliability_rows(answers: _AnswersByQuestion, labels: StudyLabels) -> Iterator[ReportRow]:
    for (step, scale, items), scores_by_participant in _collect_item_scores(answers).items():
        item_scores = np.array(list(scores_by_participant.values()))  # (participant_count, item_count)
        alpha, low, high = compute_cronbachs_alpha(item_scores) or (None, None, None)
        yield {
            ReportColumn("scale", "Scale"): ReportCell(
                f"{scale}, in “{labels.get_step_title(step)}”", f"{step}.{scale}"
            ),
            ReportColumn("items", "Items"): len(items),
            columns.PARTICIPANT_COUNT: len(scores_by_participant),
            ReportColumn("alpha", "Alpha"): format_number_cell(alpha, "z.2f"),
            columns.CONFIDENCE_INTERVAL: join_cells(
                "{} to {}", low=format_number_cell(low, "z.2f"), high=format_number_cell(high, "z.2f")
            ),
        }


def _iter_code_frequency_rows(answers: _AnswersByQuestion) -> _QuestionRows:
    for question, responses in answers.items():
        code_counts = Counter(code for session in responses for code in session.codes.get(question, ()))
        if not code_counts:
            continue
        uncoded_counts = Counter(
            _NO_ANSWER if value == "" else "Not coded"
            for session, value in responses.items()
            if not session.codes.get(question)
        )
        # By descending frequency, and then alphabetically.
        sorted_counts = dict(sorted(code_counts.items(), key=lambda item: (-item[1], item[0])))
        yield from _iter_frequency_rows(question, sorted_counts, len(responses))
        yield from _iter_frequency_rows(
            question, dict(sorted(uncoded_counts.items(), reverse=True)), len(responses)
        )


def _iter_free_text_rows(
    answers: _AnswersByQuestion, question_cells: Mapping[QuestionData, ReportCell]
) -> Iterator[ReportRow]:
    """Yield the rows of free_text.csv, which `analyse` reads back as `codes`."""
    for question, responses in answers.items():
        if question.kind not in _FREE_TEXT_KINDS:
            continue
        for session, value in responses.items():
            if value:
                yield {
                    _QUESTION: question_cells[question],
                    ReportColumn("session", "Session"): session.id,
                    _ANSWER: str(value),
                    ReportColumn("code", "Code"): "; ".join(session.codes.get(question, ())),
                }


def _iter_comment_rows(analysis: AnalysisResults) -> Iterator[ReportRow]:
    for search in analysis.searches:
        for representation, ranking in sorted(search.rankings.items()):
            for cluster_id in search.clusters:
                if cluster_id in ranking.comments:
                    yield {
                        columns.SEARCH: search.id,
                        columns.REPRESENTATION: representation,
                        columns.CLUSTER: cluster_id,
                        ReportColumn("rank", "Rank"): ranking.ranks[cluster_id],
                        ReportColumn("comment", "Comment"): ranking.comments[cluster_id],
                    }
