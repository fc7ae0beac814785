# The study of Kural (1999) as its first group took it: Rep-A alone. The wording is our own.
# Before you recruit, name yourself under "contact" and fit the consent text to your ethics approval.

slug: $slug
title: Finding your way in search results
contact: ""
collection: $collection

analysis:
  primary: [{comparison: top_vs_list, representation: A, k: 1}]
  max_relevant_percent: 100

steps:
  - type: consent
    id: consent
    title: Would you like to take part?
    text: |
      You will search for a subject of your own, rank a few groups of results, and judge each result.

      We record your searches, your answers and how you use these pages, but not who you are. You may stop
      at any time, and a link at the foot of every page erases your data. The results may be published.

  - type: instructions
    id: introduction
    title: How the session works
    text: |
      Think of something that you really want to find out about, and search for it in your own words.

      The results are then sorted into **clusters** of documents that resemble one another. Each cluster
      shows the words that mark it out, and a few titles. The first is its **seed**, the document around
      which it formed. You rank the clusters, and then judge the documents one by one.

  - type: questionnaire
    id: pre
    title: Before you search
    text: $about # Say here what the collection covers.
    questions:
      - {id: searches_last_year, type: short_text, text: "Roughly how many literature searches have you done in the past 12 months?"}
      - {id: need, type: long_text, text: "What do you want to find out?", required: true}
      - {id: searched_before, type: long_text, text: "Have you searched for this before? If so, did you find anything useful?"}

  - type: query
    id: query
    title: Search for your subject
    results: 50
    suggestions: $suggestions
    parameters: {terms: 0} # This group's clusters were formed on every eligible term.

  - type: rank_clusters
    id: rank_a
    representation: A
    title: Rank the clusters
    text: |
      Give rank 1 to the cluster that looks most useful for your need, 2 to the next, and so on.
      If the clusters miss your need altogether, you may change your query.

  - type: judge
    id: judge
    title: Judge the results
    text: Say whether each document is relevant to your need. They come in random order.

  - type: questionnaire
    id: post
    title: Looking back
    questions:
      - {id: useful_documents, type: long_text, text: "Did you find any documents that you would like to follow up? If not, why not?"}
      - {id: clusters_useful, type: long_text, text: "Did the clusters give you a useful picture of the results?"}
      - {id: problems, type: long_text, text: "Did you meet any problems, or notice any weakness in the study's design?"}

  - {type: done, id: done, title: Thank you, text: Your answers have been saved.}
