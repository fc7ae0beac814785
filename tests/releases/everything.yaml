# Every type of question, every view and most settings, so that a later release must still understand them.
slug: everything
title: Everything
collection: corpus
language: de
sessions: 2
quota: 50
fastest_minutes: 1
attention_failures: 2
embed_in: ["https://example.org"]
wording: {continue: Weiter}
recruitment: {through: invitation, completed: {code: DONE}}
analysis: {primary: [{measure: finds}, {question: ask.score.ease, conditions: [a, b]}]}
topics:
  - {id: own, description: Find some., query: library}
conditions:
  - id: a
  - {id: b, set: {live.exclusion: feedback, query.algorithm: topics}}
steps:
  - {type: consent, id: consent, title: Consent}
  - {type: instructions, id: read, title: Read, text: "**Please** read.", first_session_only: true}
  - type: questionnaire
    id: ask
    title: Ask
    questions:
      - {type: yes_no, id: adult, text: Adult, check: screening, accept: [yes]}
      - {type: short_text, id: short, text: Short, show_if: {question: adult, answers: [yes]}}
      - {type: long_text, id: long, text: Long, help: Optional}
      - {type: number, id: age, text: Age, least: 1, most: 99, whole: true}
      - {type: slider, id: mood, text: Mood, least_label: Low, most_label: High}
      - {type: single_choice, id: one, text: One, options: [x, y], other: true, shuffle: true}
      - {type: multiple_choice, id: some, text: Some, options: [x, y, z], most: 2}
      - {type: ranking, id: order, text: Order, options: [x, y]}
      - {type: likert, id: easy, text: Easy, scales: [ease], reverse: true}
      - {type: likert_matrix, id: rows, text: Rows, items: [{id: r, text: R, scales: [ease]}, {id: s, text: S}]}
      - {type: semantic_differential, id: poles, text: Poles, items: [{id: p, left: Dull, right: Bright}]}
  - {type: query, id: query, title: Query, need: assigned, topic: own, results: 24, algorithm: stc}
  - type: block
    order: williams
    steps:
      - {type: rank_clusters, id: rank_1, title: Rank, representation: sentences, shuffle: true}
      - {type: rank_clusters, id: rank_2, title: Rank, representation: context}
  - type: browse
    id: live
    title: Browse
    views: [clusters, list, sites, index, combined]
    zoom: true
    new_queries: false
    goal: find_many
    time_limit_seconds: 600
  - {type: judge, id: judge, title: Judge, layout: list, grades: [Not at all, Partly, Fully], relevant_from: 1}
  - {type: done, id: done, title: Done}
