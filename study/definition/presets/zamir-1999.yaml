# The timed tasks of Zamir (1999): a ranked list against the dynamic index. The wording is our own.
# Before you recruit, name yourself under "contact" and fit the consent text to your ethics approval.

slug: $slug
title: Finding documents against the clock
contact: ""
collection: $collection

# Twelve assignments, in one order for everybody. The first four are for training.
# Each needs a query and a description, which are filled in from the collection's topics if it has them.
topics:
  $topics_12

analysis:
  primary: [{measure: success}, {measure: finds}]

# The interface changes after every second assignment.
conditions:
  - id: list_first
  - id: index_first
    set:
      browse_1.views: [index]
      browse_2.views: [index]
      browse_3.views: [list]
      browse_4.views: [list]
      browse_5.views: [index]
      browse_6.views: [index]
      browse_7.views: [list]
      browse_8.views: [list]
      browse_9.views: [index]
      browse_10.views: [index]
      browse_11.views: [list]
      browse_12.views: [list]

steps:
  - type: consent
    id: consent
    title: Would you like to take part?
    text: |
      You will look for documents in twelve tasks of up to five minutes each.

      We record your searches, your answers and how you use these pages, but not who you are. You may stop
      at any time, and a link at the foot of every page erases your data. The results may be published.

  - type: instructions
    id: introduction
    title: How the tasks work
    text: |
      Each task describes a need, and gives you a set of results. Some ask for **one** document that meets
      the need, and others for **as many** as you can find. Open a document to read it, and mark it if it is relevant.

      You will see the results in two ways:

      - A **ranked list** has the best matches first.
      - An **index** lists phrases that several results share. Press a phrase to see those results, or tick
        several. You can make a new index of just those, and go back.

      The clock starts when the results appear. The first four tasks are for practice.

  - type: query
    id: query_1
    title: Practice 1
    topic: t1
    practice: true
    <<: &query
      text: Read the task. The clock starts when you press Search.
      need: assigned
      fixed_query: true
      results: 1000
      algorithm: stc
  - type: browse
    id: browse_1
    views: [list]
    <<: &find_one
      title: Find one document
      text: Mark the first document that you find to meet the need.
      goal: find_one
      time_limit_seconds: 300
  - {type: query, id: query_2, title: Practice 2, topic: t2, practice: true, <<: *query}
  - type: browse
    id: browse_2
    views: [list]
    <<: &find_many
      title: Find as many documents as you can
      text: Mark every document that you find to meet the need.
      goal: find_many
      time_limit_seconds: 300
  - {type: query, id: query_3, title: "Practice 3", topic: t3, practice: true, <<: *query}
  - {type: browse, id: browse_3, views: [index], <<: *find_one}
  - {type: query, id: query_4, title: "Practice 4", topic: t4, practice: true, <<: *query}
  - {type: browse, id: browse_4, views: [index], <<: *find_many}
  - {type: query, id: query_5, title: "Task 1", topic: t5, <<: *query}
  - {type: browse, id: browse_5, views: [list], <<: *find_one}
  - {type: query, id: query_6, title: "Task 2", topic: t6, <<: *query}
  - {type: browse, id: browse_6, views: [list], <<: *find_many}
  - {type: query, id: query_7, title: "Task 3", topic: t7, <<: *query}
  - {type: browse, id: browse_7, views: [index], <<: *find_one}
  - {type: query, id: query_8, title: "Task 4", topic: t8, <<: *query}
  - {type: browse, id: browse_8, views: [index], <<: *find_many}
  - {type: query, id: query_9, title: "Task 5", topic: t9, <<: *query}
  - {type: browse, id: browse_9, views: [list], <<: *find_one}
  - {type: query, id: query_10, title: "Task 6", topic: t10, <<: *query}
  - {type: browse, id: browse_10, views: [list], <<: *find_many}
  - {type: query, id: query_11, title: "Task 7", topic: t11, <<: *query}
  - {type: browse, id: browse_11, views: [index], <<: *find_one}
  - {type: query, id: query_12, title: "Task 8", topic: t12, <<: *query}
  - {type: browse, id: browse_12, views: [index], <<: *find_many}

  - type: questionnaire
    id: post
    title: Looking back
    questions:
      - {id: preferred, type: single_choice, text: "Which did you prefer?", options: [The ranked list, The index, No difference]}
      - {id: reasons, type: long_text, text: "Why?"}

  - {type: done, id: done, title: Thank you, text: Your answers have been saved.}
