- when: {contains: quote the lasting facts, matches: 'Remember that ([^".\n]+)'}
  say: '{"facts": ["${match.1}"]}'
- when: {contains: quote the lasting facts}
  say: '{"facts": []}'
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {contains: remember that}
  say: "I have saved that to my notes."
- say: I could not confirm that this was done. Please check before trying again.
