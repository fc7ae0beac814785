"""Cluster labelling by discriminative phrases, for algorithms that produce no terms."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from clustering.clusters import Cluster, Term
from clustering.features.token_matrix import STEM_PREFIX_LENGTH
from clustering.phrases.extraction import PhraseOccurrences, extract_frequent_phrases
from clustering.results import Results
from clusterstudy.common.arrays import FloatArray

_LABEL_TERM_COUNT = 3
_MAX_CLUSTER_TERMS = 5
_MAX_CANDIDATE_PHRASES = 24
_MAX_PHRASE_LENGTH = 5
_MIN_PHRASE_DF = 2
_WEIGHT_BY_CONTENT_WORD_COUNT = np.array([0, 1, 1.8, 2.1, 2.2, 1.8])
"""A phrase is more informative than a word, and must outscore its subphrases."""
_TITLE_WEIGHT = 2.5
"""Relative to 1 for body text, which has many off-topic words."""
_NON_TITLE_WORD_PENALTY = 0.4
_QUERY_ONLY_PENALTY = 0.4
_FUNCTION_WORD_PENALTY = 0.7
_MIN_RELATIVE_SCORE = 0.3
"""As a proportion of the score of the cluster's first term."""

_FUNCTION_WORDS = {"of", "and", "for", "the", "in", "to", "with", "as"}
_INCOMPLETE_PHRASE_SUFFIXES = ("ly", "ed")
"""A final adverb or participle suggests a truncated phrase."""
_MIN_SUFFIXED_WORD_LENGTH = 7
"""Shorter words with those endings, such as "family" and "speed", are often nouns."""
# Phrases typical of any abstract or web page, with plurals reduced to the singular as in the vocabulary.
_BOILERPLATE_PHRASES = [
    f" {phrase.strip()} "
    for phrase in """
    state of the art, experimental, experiment, empirical result, training data, benchmark dataset,
    baseline, large scale, real world, source code, performance, effectiveness, future research, using,
    adding, building, improving, incorporating, leveraging, including, proven, explore, original, reveal,
    yield, conduct, understand, github, http, www, com, right reserved, copyright, home page, homepage,
    official site, official website, official web, web site, welcome, click, wikipedia, free encyclopedia
    """.split(",")  # noqa: SIM905
]


def format_label(terms: Sequence[Term]) -> str:
    return ", ".join([term.text for term in terms[:_LABEL_TERM_COUNT]])


def build_default_label(cluster: Cluster, results: Results) -> str:
    return format_label(cluster.terms or ()) or results.documents[cluster.members[0]].heading


def find_discriminative_phrases(results: Results, groups: Sequence[Sequence[int]]) -> list[list[Term]]:
    """Find phrases that are frequent in a group, especially in its titles, and rare in the other results.

    Parameters
    ----------
    results : Results
    groups : sequence of sequence of int
        The members of each cluster.

    Returns
    -------
    list of list of Term
        The terms of each cluster, in descending order of score.
    """
    tokens = results.tokens
    query_ids = tokens.extract_term_ids(results.query)
    phrases = extract_frequent_phrases(tokens, _MIN_PHRASE_DF, _MAX_PHRASE_LENGTH, ~tokens.is_stop_word)
    phrase_count = len(phrases.lengths)

    # One element for each pair of a phrase and a document that contains it.
    starts = phrases.start_positions[phrases.is_first_in_document]
    phrase_ids = phrases.phrase_ids[phrases.is_first_in_document]
    document_indices = tokens.document_indices[starts]
    pair_weights = np.where(tokens.in_title[starts], _TITLE_WEIGHT, 1)
    # A label must not start or end inside a hyphenated word, as "lingual" would in "cross-lingual".
    splits_word = tokens.is_hyphenated[starts] | tokens.is_hyphenated[starts + phrases.lengths[phrase_ids]]
    pair_weights[splits_word] = 0

    label_scores = _compute_label_scores(phrases, query_ids)
    occurs_in_title = np.bincount(phrase_ids, pair_weights == _TITLE_WEIGHT, phrase_count) > 0
    label_scores[~occurs_in_title & (phrases.lengths == 1)] *= _NON_TITLE_WORD_PENALTY

    cluster_dfs = np.zeros((len(groups), phrase_count))
    scores = np.zeros((len(groups), phrase_count))
    for row, members in enumerate(groups):
        is_member = np.zeros(tokens.document_count, bool)
        is_member[list(members)] = True
        in_cluster = is_member[document_indices]
        cluster_dfs[row] = np.bincount(phrase_ids[in_cluster], minlength=phrase_count)
        weighted_df = np.bincount(phrase_ids[in_cluster], pair_weights[in_cluster], phrase_count)
        # Discount the purity that a random cluster of this size would have.
        chance_purity = len(members) / tokens.document_count if len(members) < tokens.document_count else 0
        excess_purity = cluster_dfs[row] / phrases.document_frequencies - chance_purity
        scores[row] = weighted_df * excess_purity * label_scores / len(members)
    scores[cluster_dfs < _MIN_PHRASE_DF] = 0
    # A phrase labels only the cluster in which it scores highest.
    scores[scores != scores.max(axis=0, initial=0)] = 0
    return [
        _select_label_terms(phrases, cluster_scores, cluster_df, query_ids)
        for cluster_scores, cluster_df in zip(scores, cluster_dfs, strict=True)
    ]


def _compute_label_scores(phrases: PhraseOccurrences, query_ids: set[int]) -> FloatArray:
    """Score the readability of each phrase as a label, independently of any cluster."""
    is_stop_word = phrases.tokens.is_stop_word
    is_function_word = phrases.tokens.build_vocabulary_mask(_FUNCTION_WORDS) & is_stop_word
    is_non_query_content_word = ~is_stop_word
    is_non_query_content_word[list(query_ids)] = False

    content_word_counts = phrases.count_masked_terms(~is_stop_word)
    function_word_counts = phrases.count_masked_terms(is_function_word)
    has_other_stop_words = content_word_counts + function_word_counts < phrases.lengths

    scores: FloatArray = _WEIGHT_BY_CONTENT_WORD_COUNT[content_word_counts]
    scores[has_other_stop_words | phrases.has_masked_last_term(is_stop_word)] = 0
    scores[function_word_counts > 0] *= _FUNCTION_WORD_PENALTY
    scores[phrases.count_masked_terms(is_non_query_content_word) == 0] *= _QUERY_ONLY_PENALTY
    return scores


def _select_label_terms(
    phrases: PhraseOccurrences, scores: FloatArray, cluster_df: FloatArray, query_ids: set[int]
) -> list[Term]:
    """Select phrases greedily by score, skipping any that repeats a content word of an earlier one.

    `scores` and `cluster_df` have shape (phrase_count,).
    """
    tokens = phrases.tokens
    candidate_count = min(_MAX_CANDIDATE_PHRASES, int((scores > 0).sum()))
    candidate_ids = (-scores).argsort(kind="stable")[:candidate_count]
    terms: list[Term] = []
    used_stems: set[str] = set()
    min_score = 0.0
    for phrase_id, term_ids in zip(candidate_ids.tolist(), phrases.get_term_ids(candidate_ids), strict=True):
        if scores[phrase_id] < min_score or len(terms) == _MAX_CLUSTER_TERMS:
            break
        stem_by_id = {
            term_id: tokens.vocabulary[term_id][:STEM_PREFIX_LENGTH]
            for term_id in term_ids
            if not tokens.is_stop_word[term_id]
        }
        # Query terms may be repeated, unless the phrase has no other content word.
        distinguishing_ids = stem_by_id.keys() - query_ids or stem_by_id.keys()
        if any(stem_by_id[term_id] in used_stems for term_id in distinguishing_ids):
            continue
        if not _is_informative_phrase([tokens.vocabulary[term_id] for term_id in term_ids]):
            continue
        if not terms:
            min_score = _MIN_RELATIVE_SCORE * scores[phrase_id]
        used_stems.update(stem_by_id.values())
        text = phrases.format_phrase(phrase_id, prefer_body_text=True) + phrases.find_numeric_suffix(
            phrase_id
        )
        terms.append(Term(text, int(cluster_df[phrase_id]), int(phrases.document_frequencies[phrase_id])))
    return terms


def _is_informative_phrase(words: list[str]) -> bool:
    is_truncated = (
        len(words[-1]) >= _MIN_SUFFIXED_WORD_LENGTH
        and words[-1].endswith(_INCOMPLETE_PHRASE_SUFFIXES)
        and len(words) != 2
    )
    has_repeated_word = any(word == next_word for word, next_word in pairwise(words))
    if is_truncated or has_repeated_word:
        return False
    padded_text = f" {' '.join(words)} "
    return not any(boilerplate in padded_text for boilerplate in _BOILERPLATE_PHRASES)
