- when: {matches: 'Remember (?:too )?that ([^\n]+)$'}
  call: {tool: remember, arguments: {fact: '${match.1}'}}
- when: {tool: remember, contains: '"status": "saved"'}
  say: 'I have saved that.'
- say: 'I could not confirm that the note was saved.'
