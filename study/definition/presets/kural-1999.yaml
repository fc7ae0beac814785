# The study of Kural (1999) as its second group of participants took it. The wording is our own.
# Before you recruit, name yourself under "contact" and fit the consent text to your ethics approval.

slug: $slug
title: Finding your way in search results
contact: ""
collection: $collection
sessions: 3

# What the study sets out to test. The report marks all else as exploratory.
analysis:
  primary:
    - {comparison: top_vs_list, representation: D, k: 1}
    - {comparison: excluded_vs_list, representation: D, k: 1}
    - {comparison: top_vs_top, k: 1}

steps:
  - type: consent
    id: consent
    first_session_only: true
    title: Would you like to take part?
    text: |
      This study asks whether sorting search results into groups helps people to find what they need.
      You will search for a subject of your own, rank a few groups of results, and then say which
      documents are relevant to you. It takes about 30 minutes.

      - **What we record.** Your searches and answers, and how you use these pages: timing, scrolling,
        the size of the window and whether it is in view.
      - **What we do not record.** Your name, your e-mail address or your IP address.
      - **It is voluntary.** You may stop at any time. A link at the foot of every page lets you withdraw
        and erase your data, now or later.

      The results may be published, and may quote your searches and comments, so please leave out
      anything that identifies you.

  - type: instructions
    id: introduction
    first_session_only: true
    title: How the session works
    text: |
      Think of something that you really want to find out about. You will then:

      1. **Search** for it in your own words.
      2. **Rank the clusters.** A cluster is a group of results that resemble one another. You will see
         the same clusters twice, summarised in two ways, called Rep-D and Rep-E.
      3. **Judge each result** as relevant to your need or not.
      4. **Tell us how it went** in a few questions.

      There are no right or wrong answers. At the end you can download the documents that you found relevant.

  - type: questionnaire
    id: pre
    title: Before you search
    text: $about # Say here what the collection covers.
    questions:
      - id: searches_last_year
        type: short_text
        text: Roughly how many literature searches have you done in the past 12 months?
        help: Count library catalogues, databases and scholarly search engines.
      - id: need
        type: long_text
        text: What do you want to find out?
        help: Describe your need as you would to a librarian.
        required: true
      - id: searched_before
        type: long_text
        text: Have you searched for this before? If so, did you find anything useful?

  - type: query
    id: query
    title: Search for your subject
    results: 50
    min_results: 10
    suggestions: $suggestions
    algorithm: c3m
    parameters: {}

  # Rep-D comes first in odd-numbered sessions, and Rep-E in even ones.
  - type: block
    order: alternating
    steps:
      - type: rank_clusters
        id: rank_d
        representation: D
        title: Rank the clusters in Rep-D
        text: &ranking_text |
          Give rank 1 to the cluster that looks most useful for your need, 2 to the next, and so on.
          Clusters may share a rank, and you may leave out any that you cannot place.
      - type: rank_clusters
        id: rank_e
        representation: E
        title: Rank the clusters in Rep-E
        text: *ranking_text

  - type: judge
    id: judge
    layout: one_at_a_time
    title: Judge the results
    text: Say whether each document is relevant to your need. They come in random order.

  - type: questionnaire
    id: post
    title: Looking back
    show_clusters_at: preference
    questions:
      - id: useful_documents
        type: long_text
        text: Did you find any documents that you would like to follow up? If not, why not?
      - id: clusters_useful
        type: long_text
        text: Did the clusters give you a useful picture of the results?
      - id: preference
        type: single_choice
        text: Which representation told you more about the results?
        options: [Rep-D, Rep-E, No difference]
      - id: preference_comment
        type: long_text
        text: What made you choose that answer?
      - id: need_changed
        type: long_text
        text: Would you now describe your need differently? Would you rank or judge anything differently?
      - id: author_mattered
        type: yes_no
        text: Did a document's authors affect your judgements?
      - id: year_mattered
        type: yes_no
        text: Did its year of publication?
      - id: source_mattered
        type: yes_no
        text: Did its journal or source, or how easily you could get hold of it?
      - id: problems
        type: long_text
        text: Did you meet any problems, or notice any weakness in the study's design?
      - id: size_mattered
        type: yes_no
        text: Did the size of a cluster affect how you ranked it?

  - type: done
    id: done
    title: Thank you
    text: Your answers have been saved.
