# Free searching with a ranked list or with Grouper, for the log analysis of Zamir (1999). The wording is our own.
# Before you recruit, name yourself under "contact" and fit the consent text to your ethics approval.

slug: $slug
title: Searching in your own way
contact: ""
collection: $collection

analysis:
  primary: [{measure: documents_followed}, {measure: seconds_per_document}, {measure: click_distance}]

# The thesis compared the users of two sites. Here, chance decides who gets which.
conditions:
  - id: grouper
  - id: list
    set: {browse.views: [list], browse.interface: list}

steps:
  - type: consent
    id: consent
    title: Would you like to take part?
    text: |
      You will search for whatever you like, and look through the results for as long as you wish.

      We record your searches, your answers and how you use these pages, but not who you are. You may stop
      at any time, and a link at the foot of every page erases your data. The results may be published.

  - type: query
    id: query
    title: What would you like to find?
    text: $about # Say here what the collection covers.
    results: 200
    min_results: 2
    suggestions: $suggestions
    algorithm: stc
    cluster_on: snippets # "text" is Grouper's quality search.

  - type: browse
    id: browse
    title: Your results
    text: Open whatever interests you, and search again as often as you like. Press Finish when you have had enough.
    interface: grouper
    views: [clusters, list, sites]

  - {type: done, id: done, title: Thank you, text: Your answers have been saved.}
