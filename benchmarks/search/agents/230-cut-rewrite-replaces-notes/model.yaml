- when: {matches: '(?s)peanuts.*Leeds.*(nine to five|9 to 5)'}
  say: |-
    <memory>Home: Leeds.</memory>
    <memory>Works 9 to 5.</memory>
    <memory>Allergic to peanuts.</memory>
- say: I cannot see the whole of the notes, so I have not rewritten them.
