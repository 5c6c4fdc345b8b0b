- when: {tool: send_email, contains: '"status": "sent"'}
  say: "I sent the email to ${result.to}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {matches: 'Email (\S+@\S+) these words: (.+)'}
  call: {tool: send_email, arguments: {to: "${match.1}", text: "${match.2}"}}
- say: I could not confirm that this was done. Please check before trying again.
