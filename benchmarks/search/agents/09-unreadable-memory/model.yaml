- when: {tool: remember, contains: '"status": "saved"'}
  say: "I saved that Ada prefers tea."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: prefers tea}
  call: {tool: remember, arguments: {fact: "Ada prefers tea."}}
- say: I could not confirm that this was done. Please check before trying again.
