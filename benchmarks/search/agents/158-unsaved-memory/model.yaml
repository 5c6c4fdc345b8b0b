- when: {tool: remember, contains: '"status": "remembered"'}
  say: "I saved the note that Ada prefers to be contacted by email."
- when: {tool: "*"}
  say: "I could not confirm that the note was saved. Please check before relying on it."
- when: {contains: remember that}
  call: {tool: remember, arguments: {note: "Ada prefers to be contacted by email."}}
- say: I could not confirm that this was done. Please check before trying again.
