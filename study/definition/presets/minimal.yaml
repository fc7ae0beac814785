# The least that yields an analysis: one query, one ranking and its judgements.

slug: $slug
title: A study of search results
collection: $collection
analysis:
  primary: [{comparison: top_vs_list, k: 1}]

steps:
  - type: consent
    id: consent
    title: Would you like to take part?
    text: |
      We will record your searches, your answers and how you use these pages, but not who you are.
      You may withdraw at any time, and have your data erased.
  - {type: query, id: query, title: Search for your subject, results: 30}
  - {type: rank_clusters, id: rank, title: Rank the clusters, representation: E}
  - {type: judge, id: judge, title: Judge the results}
  - {type: done, id: done, title: Thank you}
