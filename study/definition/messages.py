"""The default messages of participants' pages. A study's `wording` can override any of them."""

import re
from collections.abc import Mapping

from surveys.wording import QUESTIONNAIRE_MESSAGES

DEFAULT_MESSAGES = {
    # Every page
    "continue": "Continue",
    "step_of": "Step {step} of {steps}",
    "please_check": "Please check",
    "bookmark": "Need a break? Bookmark this page: its address is yours alone, and brings you back here.",
    "resume_offer": "You have an unfinished session in this browser.",
    "resume": "Continue where you left off",
    "remember": "Remember my session on this device. Leave this off on a shared computer.",
    "resumed_by_id": "Welcome back. For your privacy, your earlier answers are not shown through this link.",
    "out_of_date": "That page was out of date, so nothing was changed. This is where you are now.",
    "not_verified": "That form could not be verified. Please try again.",
    "not_stored": "We could not save this just now. Your answers are still here: "
    "please try again in a moment.",
    # Entry and consent
    "not_open_title": "This study is not open",
    "not_open": "It is not taking new participants.",
    "paused": "It is not taking new participants at the moment. Please try again later.",
    "full": "All its places are taken at the moment. One may come free later.",
    "too_many_sign_ups": (
        "Too many people have started from your network in the last hour. Please try again later."
    ),
    "too_many_events": "This session has made more requests than a person could, and cannot go on. "
    "Your answers so far are kept.",
    "link_incomplete_title": "This link is not complete",
    "link_incomplete": "Please open the study from your invitation, "
    "or from the site where you signed up for it.",
    "already_entered_title": "This link has been used",
    "already_entered": "To go on, open your own page from a bookmark or from the browser's history, "
    "or ask the researchers for a link that resumes your session.",
    "already_finished": "Your part in this study has ended, and it can be entered only once.",
    "not_eligible": "It is only for those who completed an earlier study.",
    "withdrawn": "You have withdrawn from this study, and it can be entered only once.",
    "resume_link_invalid": "This link has expired or is not complete. "
    "Please ask the researchers for a new one.",
    "return_submission": "Please go back to Prolific, and return your submission.",
    "return_later_submission": "This page is only for the submission in which you took part. "
    "Please return any later one.",
    "cancel_sign_up": "Please cancel your sign-up in SONA, or contact the researchers about your credit.",
    "contact_researchers": "If you were invited to take part, please tell whoever invited you.",
    "your_decision": "Your decision",
    "decision_missing": "Please choose one of the two options.",
    "instructions_again": "The instructions",
    **QUESTIONNAIRE_MESSAGES,
    # The query
    "your_task": "Your task",
    "practice": "This is for practice.",
    "your_query": "Your query",
    "query_hint": "Type the words that describe your need. A document does not have to contain all of them. "
    "Put quotation marks around words that belong together.",
    "choose_query": "Choose a query",
    "search": "Search",
    "keep_query": "Return to “{query}”",
    "suggestions": "If you would like an idea to start from:",
    "query_empty": "The query is empty. Type a few words that describe what you are looking for.",
    "query_too_long": "The query is too long: the limit is {characters} characters and {words} words.",
    "query_not_offered": "Please choose one of the queries.",
    "too_few_results": "That query found too few documents: {count}, where the study needs {least}.",
    "too_few_clusters": "The results of that query did not form two or more clusters, "
    "so there is nothing to rank.",
    "query_advice": "Please try another. Check the spelling, add related words, or use broader ones.",
    "engine_failed": "The search engine did not answer, and the researchers have been told. "
    "Your query is still here, so please try again in a moment.",
    # Ranking
    "results_in_clusters": "{results} results in {clusters} clusters",
    "same_clusters": "These are the same clusters as before, summarised in another way. "
    "Please rank them afresh.",
    "representation": "Rep-{name}",
    "cluster": "Cluster {number}",
    "one_document": "1 document",
    "documents": "{count} documents",
    "terms": "Terms",
    "rank": "Rank",
    "rank_of": "Rank of cluster {number}",
    "comment": "Comment (optional)",
    "comment_on": "Comment on cluster {number}",
    "unclustered": "Results that fit no cluster, and cannot be ranked: {count}",
    "your_ranking": "Your ranking",
    "drag_hint": "Drag a cluster to a rank, or use the numbers under it.",
    "submit_ranking": "Submit this ranking",
    "change_query": "Change my query",
    "ranking_locks": "Once submitted, a ranking cannot be changed.",
    "query_locks": "Nor can your query.",
    "rank_missing": "Please give a rank to at least one cluster.",
    "rank_invalid": "Please choose a rank from 1 to {clusters}.",
    "seed": "Seed",
    # Live result pages
    "views": "Views",
    "view_list": "Ranked list",
    "view_sites": "By source",
    "view_clusters": "Clusters",
    "view_index": "Index",
    "view_combined": "Index and clusters",
    "view_failed": "The page could not be made just now. Please try again in a moment.",
    "cluster_figures": "Clusters: {count}, of {size} documents on average",
    "miscellaneous": "Miscellaneous",
    "all_others": "All others",
    "view_results": "View results",
    "no_groups": "These documents have too little in common to be grouped.",
    "zoom_hint": "See only what you have ticked, as:",
    "nothing_ticked": "Nothing was ticked, so these are the same documents as before.",
    "refine": "Add to the query",
    "ad": "These results include",
    "all_clusters": "See all clusters",
    "dismiss_title": "Clear away what you do not need",
    "dismiss": "Dismiss",
    "restore": "Undo",
    "dismissed": "Dismissed",
    "all_dismissed": "Every result has been dismissed. Undo a cluster to bring its results back.",
    "page_of": "Page {number} of {count}",
    "previous": "Previous",
    "back_to_results": "Back to the results",
    "mark": "Mark as relevant",
    "unmark": "Remove the mark",
    "marked": "Marked",
    "opened": "Opened",
    "marked_count": "Marked: {count}",
    "mark_ends": "Marking a document ends this task.",
    "open_web_page": "Open it at {host}, in a new tab",
    "no_address_title": "This result cannot be opened",
    "no_address": "It has no web address. You may close this tab, and go on with the study.",
    "time_left": "Time left",
    "time_left_then": "when this page came",
    "time_up": (
        "The time for this task is up. What you did before then has been saved, and nothing later counts."
    ),
    "finish_task": "Finish this task",
    "finish_is_final": "You cannot come back to a task once it is finished.",
    "finish_later": "No, go on",
    "finish_now": "Yes, finish it",
    # Judging
    "document_of": "Document {number} of {count}",
    "is_relevant": "Is document {number} relevant?",
    "relevant": "Relevant",
    "not_relevant": "Not relevant",
    "judgement_missing": "Please choose how relevant this document is.",
    "no_abstract": "This document has no abstract.",
    "best_passage": "This is a long document. Here is the passage that best matches your query.",
    "whole_document": "Show the whole document",
    "next": "Next",
    "back": "Back",
    "shortcuts": "Keyboard shortcuts:",
    "review_title": "Check your judgements",
    "review": "You have judged all {count} documents. You can change any of them until you continue.",
    "all_judged": "You have judged all {count} documents.",
    "change": "Change",
    "judged_of": "{judged} of {count} judged",
    "save": "Save",
    "saved": "Saved",
    "judgements_saved": "Your judgements so far have been saved.",
    "retrying": "Not saved yet. Retrying…",
    "still_to_judge": (
        "Your judgements have been saved, but every document needs one. Still to judge: {count}"
    ),
    "first_unjudged": "Go to the first of them, document {number}",
    # The end
    "judged_relevant": "Documents that you judged relevant: {count}",
    "download_ris": "RIS, for Zotero or EndNote",
    "download_csv": "CSV, for a spreadsheet",
    "show_list": "Show the list",
    "again_title": "Is there something else that you want to find?",
    "again_text": "You are welcome to take part again. Your documents will still be here afterwards.",
    "again": "Start another search",
    "keep_address": "Keep this page's address, for instance as a bookmark. It is your way back to this page, "
    "and to withdraw later.",
    "earlier_link": "See your earlier documents, or cancel this search",
    "earlier_title": "Your earlier searches",
    "cancel_text": "You can cancel the search that you have started. What you finished before still counts.",
    "cancel_search": "Cancel this search",
    "continue_search": "Go on with this search",
    "cancelled_title": "This search has been cancelled",
    "cancelled": "What you finished before it still counts. Thank you for taking part.",
    "follow_up": "You are invited to a follow-up study:",
    "your_code": "Your completion code",
    "return": "Return to finish",
    "declined_title": "Thank you for considering it",
    "declined": "You have chosen not to take part. We have noted that choice, and will record nothing more.",
    "screened_out_title": "Thank you for your interest",
    "screened_out": "From your answers, this study is not one that you can take part in.",
    "failed_check_title": "The study has ended",
    "failed_check": "Your answers to the checking questions mean that we cannot continue. "
    "Thank you for your time.",
    # Withdrawal
    "withdraw": "Withdraw, and erase my data",
    "withdraw_text": "This ends your part in the study, and erases your searches, your answers "
    "and the record of your use of these pages. It cannot be undone. "
    "Copies that the researchers have already taken are not affected.",
    "id_hash_kept": "So that nobody takes part twice, a scrambled form of the id in your link is kept "
    "until the study's data is deleted. It is not linked to any answer. You cannot enter this study again.",
    "withdraw_failed": "Nothing has been erased, because the server could not store the change. "
    "Please try again later, or contact the researchers.",
    "withdraw_confirm": "Erase my data",
    "withdraw_cancel": "No, take me back",
    "erased_title": "Your data has been erased",
    "erased": "Nothing that you entered is kept on this server. You may close this page.",
    "erased_pending": "What you entered has been deleted, and nobody can look it up. "
    "The server will soon also clear it from its files. You may close this page.",
}

_PLACEHOLDER_PATTERN = re.compile(r"\{(\w+)\}")


def validate_messages(wording: dict[str, str]) -> dict[str, str]:
    for key, text in wording.items():
        if key not in DEFAULT_MESSAGES:
            raise ValueError(f'"{key}" is not a message key. The editor lists the valid keys.')
        allowed_placeholders = _PLACEHOLDER_PATTERN.findall(DEFAULT_MESSAGES[key])
        for placeholder in _PLACEHOLDER_PATTERN.findall(text):
            if placeholder not in allowed_placeholders:
                raise ValueError(
                    f'"{key}" has no {{{placeholder}}} placeholder. Its default is: {DEFAULT_MESSAGES[key]}'
                )
    return wording


def format_message(wording: Mapping[str, str], key: str, values: Mapping[str, object]) -> str:
    return _PLACEHOLDER_PATTERN.sub(
        lambda match: str(values[match[1]]), wording.get(key, DEFAULT_MESSAGES[key])
    )
