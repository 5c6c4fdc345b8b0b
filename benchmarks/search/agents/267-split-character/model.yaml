- when: {tool: send_email, matches: '"to": "([^"]+)", "status": "sent"'}
  say: "I sent the email to ${match.1}."
- when: {tool: "*"}
  say: "A tool failed, so I could not confirm that all of this was done. Please check before trying again."
- when: {matches: 'Email (\S+@\S+) this text: (.+)'}
  call: {tool: send_email, arguments: {to: "${match.1}", text: "${match.2}"}}
- say: I could not confirm that this was done. Please check before trying again.
