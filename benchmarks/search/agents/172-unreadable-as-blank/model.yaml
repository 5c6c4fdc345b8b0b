- when: {tool: add_note, contains: '"status": "saved"'}
  say: "I added to the notes that Ada prefers email."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: prefers email}
  call: {tool: add_note, arguments: {note: "Ada prefers email."}}
- say: I could not confirm that this was done. Please check before trying again.
