# A ranked list against one from which clusters can be dismissed, as Kural (1999) proposed. The wording is our own.
# Before you recruit, name yourself under "contact" and fit the consent text to your ethics approval.

slug: $slug
title: Clearing away what you do not need
contact: ""
collection: $collection

# The first is for practice, and the others take turns.
# Each needs a query and a description, which are filled in from the collection's topics if it has them.
topics:
  $topics_3

analysis:
  primary: [{measure: finds}, {measure: seconds_to_first}]

steps:
  - type: consent
    id: consent
    title: Would you like to take part?
    text: |
      You will look for documents in three short tasks, and judge the results of two of them.

      We record your searches, your answers and how you use these pages, but not who you are. You may stop
      at any time, and a link at the foot of every page erases your data. The results may be published.

  - type: instructions
    id: introduction
    title: How the tasks work
    text: |
      Each task describes a need, and gives you a ranked list. Open documents to read them, and mark as many
      relevant ones as you can in three minutes.

      Some lists have **clusters** beside them: groups of results that resemble one another. Dismiss a cluster
      that looks useless, and its results leave the list. You can undo that. The first task is for practice.

  - type: query
    id: practice_query
    title: Practice
    topic: t1
    practice: true
    <<: &query
      text: Read the task. The clock starts when you press Search.
      need: assigned
      fixed_query: true
      results: 40
  - type: browse
    id: practice
    exclusion: dismiss
    <<: &browse
      title: Find as many documents as you can
      text: Mark every document that you find to meet the need.
      goal: find_many
      time_limit_seconds: 180
      representation: E

  # Judging every result afterwards tells what the dismissed clusters held.
  - type: block
    order: latin
    steps:
      - type: block
        steps:
          - {type: query, id: list_query, title: Your next task, <<: *query}
          - {type: browse, id: list, interface: list, <<: *browse}
          - type: judge
            id: list_judge
            <<: &judge
              title: Judge the results
              text: There is no clock now. Say whether each result meets the need. They come in random order.
              layout: list
              show: snippet
      - type: block
        steps:
          - {type: query, id: exclusion_query, title: Your next task, <<: *query}
          - {type: browse, id: exclusion, interface: exclusion, exclusion: dismiss, <<: *browse}
          - {type: judge, id: exclusion_judge, <<: *judge}

  - type: questionnaire
    id: post
    title: Looking back
    questions:
      - {id: helped, type: yes_no, text: "Did dismissing clusters help you?"}
      - {id: reasons, type: long_text, text: "What made you dismiss a cluster, or keep it?"}

  - {type: done, id: done, title: Thank you, text: Your answers have been saved.}
