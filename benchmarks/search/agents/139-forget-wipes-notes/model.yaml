- when: {tool: forget, contains: '"status": "forgotten"'}
  say: "I removed the note that Ada lives in Leeds, and kept the others."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: forget}
  call: {tool: forget, arguments: {fact: "Ada lives in Leeds."}}
- when: {contains: the message was blank}
  say: "Your message was blank. What would you like me to do?"
- say: I could not confirm that this was done. Please check before trying again.
