- when: {contains: add to the notes}
  call: {tool: read_notes, arguments: {}}
- when: {tool: read_notes, contains: Ada prefers tea}
  say: "The notes now say that Ada prefers tea."
- when: {tool: read_notes, matches: '^\{"notes": ".*"\}$'}
  call: {tool: write_notes, arguments: {text: "${result.notes}- Ada prefers tea.\n"}}
- when: {tool: write_notes, contains: '"status": "saved"'}
  say: "I saved the note that Ada prefers tea."
- when: {tool: write_notes, contains: someone else has changed, before_turn: 6}
  call: {tool: read_notes, arguments: {}}
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
