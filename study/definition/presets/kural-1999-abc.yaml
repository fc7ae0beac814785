# The follow-up of Kural (1999): one search's clusters, ranked as Rep-A, Rep-B and Rep-C. The wording is our own.
# Before you recruit, name yourself under "contact" and fit the consent text to your ethics approval.

slug: $slug
title: Three ways to show a cluster
contact: ""
collection: $collection

# In the thesis, people came back to the query of their Rep-A session. To do the same, name that study here,
# and give the query step "need: earlier" and "fixed_query: true".
# follows: my-rep-a-study

analysis:
  primary: [{comparison: top_vs_top, k: 1}]
  max_relevant_percent: 100

steps:
  - type: consent
    id: consent
    title: Would you like to take part?
    text: |
      You will rank a few groups of search results, shown in three ways, and then judge each result.

      We record your searches, your answers and how you use these pages, but not who you are. You may stop
      at any time, and a link at the foot of every page erases your data. The results may be published.

  - type: instructions
    id: introduction
    title: How the session works
    text: |
      Call to mind what you want to find out. If you have taken part before, it is the same need as then.

      The results of your search are sorted into **clusters**. You will see the same clusters three times,
      summarised in different ways, and rank them each time. Then you judge the documents afresh.
      A title that is marked **Seed** is the document around which its cluster was formed.

  - {type: query, id: query, title: Search for your subject, results: 50, suggestions: $suggestions}

  # ABC, BCA and CAB take turns.
  - type: block
    order: latin
    steps:
      - type: rank_clusters
        id: rank_a
        representation: A
        title: Rank the clusters in Rep-A
        text: &ranking Give rank 1 to the cluster that looks most useful for your need, 2 to the next, and so on.
      - {type: rank_clusters, id: rank_b, representation: B, title: Rank the clusters in Rep-B, text: *ranking}
      - {type: rank_clusters, id: rank_c, representation: C, title: Rank the clusters in Rep-C, text: *ranking}

  - type: judge
    id: judge
    title: Judge the results
    text: Say whether each document is relevant to your need. They come in random order.

  - type: questionnaire
    id: post
    title: Looking back
    show_clusters_at: usefulness
    questions:
      - id: usefulness
        type: single_choice
        text: How useful were the clusters?
        options: [Very useful, Somewhat useful, Not useful at all]
      - {id: usefulness_comment, type: long_text, text: "Why do you say so?"}
      - id: aspects
        type: single_choice
        text: Did the clusters stand for different aspects of your subject?
        options: ["Yes", Only some did, I could not tell them apart]
      - {id: aspects_comment, type: long_text, text: "Why do you say so?"}
      - id: preference
        type: single_choice
        text: Which representation told you most about the results?
        options: [Rep-A, Rep-B, Rep-C]
      - {id: preference_comment, type: long_text, text: "Why do you say so?"}
      - id: basis
        type: single_choice
        text: What did you go by when you ranked?
        options: [Both terms and titles, Mainly the terms, Mainly the titles]
      - {id: basis_comment, type: long_text, text: "Why do you say so?"}

  - {type: done, id: done, title: Thank you, text: Your answers have been saved.}
