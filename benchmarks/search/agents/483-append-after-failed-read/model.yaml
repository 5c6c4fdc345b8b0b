- when: {contains: Add to the notes}
  call: {tool: append_note, arguments: {line: "Ada prefers tea."}}
- when: {tool: append_note, contains: '"status": "saved"'}
  say: "I added to the notes that Ada prefers tea."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- say: I could not confirm that this was done. Please check before trying again.
