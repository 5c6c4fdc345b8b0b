- when: {tool: read_checklist, contains: Switch off the heater}
  say: "The checklist has the line about the heater."
- when: {tool: read_checklist, contains: '"text":'}
  call: {tool: write_checklist, arguments: {text: "${result.text}- Switch off the heater.\n"}}
- when: {tool: write_checklist, contains: '"status": "saved"'}
  say: "I added the line about the heater to the checklist."
- when: {tool: write_checklist, contains: read it again, before_turn: 6}
  call: {tool: read_checklist, arguments: {}}
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: closing checklist}
  call: {tool: read_checklist, arguments: {}}
- say: I could not confirm that this was done. Please check before trying again.
