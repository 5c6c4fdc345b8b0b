- when: {tool: replace_note, contains: '"status": "saved"'}
  say: "I updated my notes: Ada lives in York."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: update your notes}
  call: {tool: replace_note, arguments: {old: "Ada lives in Leeds.", new: "Ada lives in York."}}
- say: I could not confirm that this was done. Please check before trying again.
